# Prometheus alert rules. They expect one scrape job for each pool, with a name that starts with
# "sandpool". Several dashboards of one pool report the same figures, hence `max by (job)`.
# A pool's gateways are a job of their own, with a name that also ends in "-gateway".
groups:
  - name: sandpool
    rules:
      - alert: SandpoolDashboardDown
        expr: |
          max by (job) (up{job=~"sandpool.*", job!~".*-gateway"}) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: No dashboard can be scraped, so the other alerts are blind.

      - alert: SandpoolRedisDown
        expr: |
          max by (job) (sandpool_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Redis cannot be read.

      - alert: SandpoolNoScheduler
        expr: |
          max by (job) (sandpool_scheduler_active) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No scheduler is active, so no job will start.

      - alert: SandpoolNoNodes
        expr: |
          max by (job) (sandpool_nodes{state="up"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No node is taking jobs.

      - alert: SandpoolNodeLost
        expr: |
          max by (job) (increase(sandpool_nodes_lost_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A node stopped answering; `sandpool status` names it.

      - alert: SandpoolQueueSlow
        expr: |
          max by (job) (sandpool_queue_oldest_age_seconds{priority="interactive"}) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Interactive jobs wait for more than 10 s; add workers.

      - alert: SandpoolStoreLow
        expr: |
          max by (job) (sandpool_store_nodes{state="low"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The store's disk is running out of bytes or inodes; `sandpool status` says which.

      - alert: SandpoolStoreFull
        expr: |
          max by (job) (sandpool_store_nodes{state="full"}) > 0
        labels: {severity: critical}
        annotations:
          summary: The store's disk has next to no room left, so jobs that write will fail.

      - alert: SandpoolStoreError
        expr: |
          max by (job) (sandpool_store_nodes{state="error"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A node cannot examine the store; `sandpool status` gives the cause.

      - alert: SandpoolJobsTurnedAway
        expr: |
          max by (job, code) (increase(sandpool_job_errors_total{code=~"overloaded|expired"}[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Jobs keep being rejected as {{ $labels.code }}.

      - alert: SandpoolInternalErrors
        expr: |
          max by (job) (
            sum by (job, instance) (rate(sandpool_jobs_total{status="internal_error"}[5m]))
            / sum by (job, instance) (rate(sandpool_jobs_total[5m]))
          ) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than 1 % of jobs fail through a fault of the pool; read the nodes' logs.

      - alert: SandpoolDeadLetters
        expr: |
          max by (job) (increase(sandpool_dead_letters_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A job was unreadable, or lost its worker on every attempt.

      - alert: SandpoolRedisMemory
        expr: |
          max by (job) (sandpool_redis_used_bytes / (sandpool_redis_max_bytes > 0)) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis uses more than 80 % of its memory; when full, it refuses new jobs.

      - alert: SandpoolGatewayDown
        expr: |
          up{job=~"sandpool.*-gateway"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The gateway {{ $labels.instance }} cannot be scraped.

      - alert: SandpoolGatewayErrors
        expr: |
          sum by (job, instance) (rate(sandpool_gateway_requests_total{status=~"503|5xx"}[5m]))
          / sum by (job, instance) (rate(sandpool_gateway_requests_total{api!="other"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The gateway {{ $labels.instance }} fails more than 1 % of its requests.

      - alert: SandpoolGatewayCrowded
        expr: |
          sandpool_gateway_connections / sandpool_gateway_connections_max > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The gateway {{ $labels.instance }} is running out of connections; add another.

      - alert: SandpoolGatewayKeysStale
        expr: |
          sandpool_gateway_keys_stale == 1
        labels: {severity: critical}
        annotations:
          summary: The gateway {{ $labels.instance }} could not read its keys again, so a revoked key still works.
