apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
spec:
  replicas: 1
  selector: {matchLabels: {app: dashboard}}
  template:
    metadata:
      labels: {app: dashboard}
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
        - name: dashboard
          image: localhost/sandpool:latest
          args:
            - sandpool
            - dashboard
            - --listen=0.0.0.0:9180
            - --token-file=/etc/sandpool/dashboard/token
            - --redis=redis://dashboard@redis:6379
            - --config=/etc/sandpool/settings/sandpool.ini
            - --set=redis.password_file=/etc/sandpool/redis/password
          ports:
            - {name: metrics, containerPort: 9180}
          # Its /healthz asks for the token.
          readinessProbe:
            tcpSocket: {port: metrics}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/sandpool/settings, readOnly: true}
            - {name: password, mountPath: /etc/sandpool/redis, readOnly: true}
            - {name: token, mountPath: /etc/sandpool/dashboard, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: settings}
        - name: password
          secret:
            secretName: redis
            defaultMode: 288 # 0440
            items: [{key: dashboard.password, path: password}]
        - name: token
          secret:
            secretName: dashboard
            defaultMode: 288 # 0440
---
apiVersion: v1
kind: Service
metadata:
  name: dashboard
spec:
  selector: {app: dashboard}
  ports:
    - {name: metrics, port: 9180, targetPort: metrics}
