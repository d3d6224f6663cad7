# Every node mounts this volume. ../../docs/store.md says which NFS options it needs.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: store
spec:
  accessModes: [ReadWriteMany]
  storageClassName: nfs
  resources:
    requests: {storage: 200Gi}
---
# One node on each machine that is set aside for them, with a worker for each of its CPUs.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node
spec:
  minReadySeconds: 10
  selector: {matchLabels: {app: node}}
  template:
    metadata:
      labels: {app: node}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {sandpool-node: "true"}
      tolerations:
        - {key: sandpool-node, operator: Exists, effect: NoSchedule}
      # It finishes its jobs first. Add whatever you add to limits.max_timeout_ms.
      terminationGracePeriodSeconds: 300
      containers:
        - name: node
          image: localhost/sandpool:latest
          # It listens on no port. Its standard output is the line `ready`, which the probe looks for.
          args:
            - sh
            - -c
            - exec "$0" "$@" >/run/ready
            - sandpool-worker
            - --store=/var/lib/sandpool/store
            - --redis=redis://node@redis:6379
            - --config=/etc/sandpool/settings/sandpool.ini
            - --set=redis.password_file=/etc/sandpool/redis/password
          readinessProbe:
            exec: {command: [test, -s, /run/ready]}
            periodSeconds: 5
            timeoutSeconds: 5
          # It has no limits, because it limits each run itself, and has the machine to itself.
          resources:
            requests: {cpu: "1", memory: 2Gi}
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            capabilities:
              drop: [ALL]
              add:
                - CHOWN
                - DAC_OVERRIDE
                - FOWNER
                - KILL
                - MKNOD
                - NET_ADMIN
                - SETGID
                - SETPCAP
                - SETUID
                - SYS_ADMIN
                - SYS_CHROOT
                - SYS_PTRACE
          volumeMounts:
            - {name: settings, mountPath: /etc/sandpool/settings, readOnly: true}
            - {name: password, mountPath: /etc/sandpool/redis, readOnly: true}
            - {name: run, mountPath: /run}
            - {name: store, mountPath: /var/lib/sandpool/store}
      volumes:
        - name: settings
          configMap: {name: settings}
        - name: password
          secret:
            secretName: redis
            defaultMode: 288 # 0440
            items: [{key: node.password, path: password}]
        - name: run
          emptyDir: {medium: Memory}
        - name: store
          persistentVolumeClaim: {claimName: store}
