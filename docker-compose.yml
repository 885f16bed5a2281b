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
    stop_grace_period: 35s # longer than TILEBROT_DRAIN_SECONDS
    logging: &logging
      driver: local # rotates, as the default does not
    environment:
      TILEBROT_TRUSTED_PROXIES: "*" # replicas publish no port, so only the proxy reaches them
      # The rest are passed on from the shell or from .env, when set.
      TILEBROT_API_KEY: # a slip that would leave the service open: the replica must see it, to refuse to start
      TILEBROT_API_KEYS:
      TILEBROT_ARITHMETIC:
      TILEBROT_BUDGET_BYTES:
      TILEBROT_BUDGET_SAMPLES:
      TILEBROT_CACHE_BYTES:
      TILEBROT_CLIENT_SECONDS:
      TILEBROT_CORS_ORIGINS:
      TILEBROT_DEADLINE_SECONDS:
      TILEBROT_DEVICES:
      TILEBROT_DRAIN_SECONDS:
      TILEBROT_KEEP_ALIVE_SECONDS:
      TILEBROT_LOG_LEVEL:
      TILEBROT_MAX_CONNECTIONS:
      TILEBROT_MAX_COORDINATE:
      TILEBROT_MAX_DIGITS:
      TILEBROT_MAX_ITERATIONS:
      TILEBROT_MAX_JSON_BYTES:
      TILEBROT_MAX_OUTPUT_BYTES:
      TILEBROT_MAX_PIXELS:
      TILEBROT_MAX_SAMPLES:
      TILEBROT_MAX_SIDE:
      TILEBROT_MAX_SPAN:
      TILEBROT_MAX_TILE_SIZE:
      TILEBROT_MAX_UPLOAD_BYTES:
      TILEBROT_MAX_ZOOM:
      TILEBROT_MIN_SPAN:
      TILEBROT_ORBIT_BYTES:
      TILEBROT_PROCESSES:
      TILEBROT_PUBLIC_URL:
      TILEBROT_RESERVE_BYTES:
      TILEBROT_RESERVE_SAMPLES:
      TILEBROT_TILE_MAX_AGE:
      TILEBROT_WORKERS:

  proxy:
    image: docker.io/library/haproxy:3.0-alpine
    restart: unless-stopped
    read_only: true
    volumes:
      - ./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro,z
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    stop_grace_period: 35s
    logging: *logging
    ports:
      - "${TILEBROT_HOST:-127.0.0.1}:${TILEBROT_PORT:-8000}:8000"
    environment:
      PROXY_CLIENT_HEADER:
      PROXY_CLIENT_RATE:
      PROXY_CLIENT_REQUESTS:
      PROXY_TIMEOUT:
      PROXY_TRUSTED:
    depends_on:
      tilebrot:
        condition: service_healthy

volumes:
  cache:
