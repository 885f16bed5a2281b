# `docker compose up` serves http://127.0.0.1:8000. See docs/deployment.md.
services:
  tilebrot:
    build: .
    restart: unless-stopped
    read_only: true
    tmpfs:
      - /tmp:exec,mode=1777,size=256m # PoCL runs what it compiles, here if the cache cannot be written
    volumes:
      - cache:/cache # shared, so that replicas compute each reference orbit once
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    mem_limit: ${REPLICA_MEMORY:-4g}
    stop_grace_period: 130s # lets the longest request finish
    logging: &logging
      driver: local # rotates, as the default does not
    # Passed on from the shell or from .env, when set.
    environment:
      TILEBROT_API_KEYS:

  proxy:
    image: docker.io/library/haproxy:3.0-alpine
    restart: unless-stopped
    read_only: true
    volumes:
      - ./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro,z
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    stop_grace_period: 130s
    logging: *logging
    ports:
      - "${TILEBROT_HOST:-127.0.0.1}:${TILEBROT_PORT:-8000}:8000"
    environment:
      PROXY_TIMEOUT:
      PROXY_TRUSTED:
    depends_on:
      tilebrot:
        condition: service_healthy

volumes:
  cache:
