# A whole pool behind its gateway, in one container. ../docs/containers.md gives the reason for each
# option. compose.librechat.yaml and compose.open-webui.yaml join it to those products.
#
#   make container && docker load --input build/sandpool.oci.tar
#   docker compose -f ops/deploy/compose.yaml up --detach --wait
#   docker compose -f ops/deploy/compose.yaml exec sandpool cut -d' ' -f1 /var/lib/sandpool/keys
services:
  sandpool:
    image: localhost/sandpool:latest
    restart: unless-stopped
    ports:
      - "127.0.0.1:8080:8080"
    volumes:
      - sandpool-data:/var/lib/sandpool
      - sandpool-disks:/var/tmp
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:8080/healthz"]
      interval: 10s
      timeout: 5s
      start_period: 2m
    # Running jobs finish first. Add whatever you add to limits.max_timeout_ms.
    stop_grace_period: 6m

    # What a node needs to build sandboxes.
    cap_drop: [ALL]
    cap_add:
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
    security_opt:
      - seccomp=unconfined
      - apparmor=unconfined
      - label=disable
      - no-new-privileges
    read_only: true
    tmpfs:
      - /run
    pids_limit: -1
    ulimits:
      nofile: 16384

    # Without these two, what a run writes counts as its memory.
    devices:
      - /dev/loop-control
    device_cgroup_rules:
      - "b 7:* rwm"

volumes:
  sandpool-data:
  sandpool-disks:
