apiVersion: v1
kind: Namespace
metadata:
  name: sandpool
  labels:
    # No pod is privileged, but the other levels do not admit a node's capabilities.
    pod-security.kubernetes.io/enforce: privileged
