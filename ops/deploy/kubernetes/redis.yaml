# While this one Redis restarts, jobs wait. For fail-over, see ../../docs/redis.md.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  replicas: 1
  serviceName: redis
  selector: {matchLabels: {app: redis}}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: localhost/sandpool:latest
          args: [
            redis-server, --dir, /data, --aclfile, /etc/sandpool/redis/sandpool.acl,
            --maxmemory, 2gb, --maxmemory-policy, noeviction,
            --appendonly, "yes", --save, "", --rdbcompression, "no",
          ]
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: users, mountPath: /etc/sandpool/redis, readOnly: true}
      volumes:
        - name: users
          secret:
            secretName: redis
            defaultMode: 288 # 0440
            items: [{key: sandpool.acl, path: sandpool.acl}]
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {app: redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
