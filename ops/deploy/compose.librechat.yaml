# Makes the pool of compose.yaml LibreChat's code interpreter. Name both files after LibreChat's own,
# and put the gateway's key in .env as SANDPOOL_KEY. See ../docs/containers.md.
services:
  api:
    depends_on: [sandpool]
    environment:
      LIBRECHAT_CODE_BASEURL: http://${SANDPOOL_KEY:?put the key in .env}@sandpool:8080/librechat/v1
      LIBRECHAT_CODE_BASEURL_STATEFUL: http://${SANDPOOL_KEY}@sandpool:8080/librechat/v1
