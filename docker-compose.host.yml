# One of several hosts behind an HAProxy that runs elsewhere:
#   TILEBROT_HOST=<its private address> docker compose -f docker-compose.yml -f docker-compose.host.yml up
services:
  tilebrot:
    ports:
      - "${TILEBROT_HOST:?must be the address at which the proxy reaches this host}:${TILEBROT_PORT:-8000}:8000"
    environment:
      TILEBROT_TRUSTED_PROXIES: ${TILEBROT_TRUSTED_PROXIES:-}

  proxy:
    profiles: [unused]
