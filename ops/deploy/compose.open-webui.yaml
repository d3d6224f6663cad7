# Connects a new Open WebUI to the pool of compose.yaml. Name both files after Open WebUI's own, and
# put the gateway's key in .env as SANDPOOL_KEY. See ../docs/containers.md.
services:
  open-webui:
    depends_on:
      sandpool:
        condition: service_healthy
    environment:
      TERMINAL_SERVER_CONNECTIONS: >-
        [{"id": "code", "name": "Code", "key": "${SANDPOOL_KEY:?put the key in .env}",
        "url": "http://sandpool:8080/open-webui/per-chat", "server_type": "orchestrator",
        "config": {"chat_uploads": "filesystem", "contexts": {"chat": {"context_id": "chat_id"}}}}]
