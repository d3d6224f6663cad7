apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  selector: {matchLabels: {app: gateway}}
  template:
    metadata:
      labels: {app: gateway}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # It answers the open requests first. Add whatever you add to limits.max_timeout_ms.
      terminationGracePeriodSeconds: 120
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
          labelSelector: {matchLabels: {app: gateway}}
      containers:
        - name: gateway
          image: localhost/sandpool:latest
          args:
            - sandpool
            - gateway
            - --listen=0.0.0.0:8080
            - --metrics=0.0.0.0:9181
            - --keys=/etc/sandpool/gateway/keys
            - --redis=redis://gateway@redis:6379
            - --config=/etc/sandpool/settings/sandpool.ini
            - --set=redis.password_file=/etc/sandpool/redis/password
          # The metrics ask for the dashboard's token.
          env:
            - name: SANDPOOL_DASHBOARD_TOKEN
              valueFrom:
                secretKeyRef: {name: dashboard, key: token}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9181}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Not /healthz, which also fails for faults of the pool that no restart here would mend.
          livenessProbe:
            httpGet: {path: /openapi.json, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          # Requests still arrive for a moment after the pod has left the service.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/sandpool/settings, readOnly: true}
            - {name: password, mountPath: /etc/sandpool/redis, readOnly: true}
            - {name: keys, mountPath: /etc/sandpool/gateway, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: settings}
        - name: password
          secret:
            secretName: redis
            defaultMode: 288 # 0440
            items: [{key: gateway.password, path: password}]
        - name: keys
          secret:
            secretName: gateway
            defaultMode: 288 # 0440
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app: gateway}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: gateway}}
