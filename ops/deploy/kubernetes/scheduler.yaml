# One scheduler works, and the other stands by.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scheduler
spec:
  replicas: 2
  selector: {matchLabels: {app: scheduler}}
  template:
    metadata:
      labels: {app: scheduler}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app: scheduler}}
      containers:
        - name: scheduler
          image: localhost/sandpool:latest
          # It listens on no port. Its standard output is the line `ready`, which the probe looks for.
          args:
            - sh
            - -c
            - exec "$0" "$@" >/run/ready
            - sandpool-scheduler
            - --redis=redis://scheduler@redis:6379
            - --config=/etc/sandpool/settings/sandpool.ini
            - --set=redis.password_file=/etc/sandpool/redis/password
          readinessProbe:
            exec: {command: [test, -s, /run/ready]}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/sandpool/settings, readOnly: true}
            - {name: password, mountPath: /etc/sandpool/redis, readOnly: true}
            - {name: run, mountPath: /run}
      volumes:
        - name: settings
          configMap: {name: settings}
        - name: password
          secret:
            secretName: redis
            defaultMode: 288 # 0440
            items: [{key: scheduler.password, path: password}]
        - name: run
          emptyDir: {medium: Memory}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: scheduler
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: scheduler}}
