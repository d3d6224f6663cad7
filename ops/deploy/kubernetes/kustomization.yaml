# A fleet. ../../docs/containers.md says what to prepare before `kubectl apply -k` of this folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sandpool
resources:
  - namespace.yaml
  - network-policy.yaml
  - redis.yaml
  - scheduler.yaml
  - node.yaml
  - gateway.yaml
  - dashboard.yaml
images:
  # Name the registry to which you pushed the image.
  - name: localhost/sandpool
    newName: registry.example/sandpool
    newTag: "1"
# The map's name changes with the file, so a change of the settings restarts the pods in turn.
configMapGenerator:
  - name: settings
    files: [sandpool.ini]
