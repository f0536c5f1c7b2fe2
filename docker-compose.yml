# A public ladder, for a TLS proxy on this host to stand in front of. See docs/hosting.md.

x-logging: &logging
  driver: json-file
  options: {max-size: 10m, max-file: "5"}

x-environment: &environment
  POKELADDER_URL: ${POKELADDER_URL:?set it in .env, as docs/hosting.md shows}
  POKELADDER_SECRET_KEY: ${POKELADDER_SECRET_KEY:?set it in .env, as docs/hosting.md shows}
  DATABASE_URL: postgresql://ladder@postgres:5432/ladder
  # Apart from the URL, so that it needs no escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as docs/hosting.md shows}
  REDIS_URL: redis://redis:6379/0
  # What comes through the published port arrives from this network's gateway.
  POKELADDER_TRUSTED_PROXIES: ${POKELADDER_TRUSTED_PROXIES:-172.29.83.0/24}
  POKELADDER_PULSE_FILE: /tmp/pulse
  # These are passed on if they are set.
  POKELADDER_ALLOWED_NETWORKS:
  POKELADDER_LEASE_SECONDS:
  POKELADDER_LIMITS:
  POKELADDER_MAIL_FROM:
  POKELADDER_MAIL_URL:
  POKELADDER_SIGNUP:
  POKELADDER_STOCK_ENGINE:

x-ladder: &ladder
  build: .
  environment: *environment
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: *logging
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-pulse: &pulse
  test: [CMD-SHELL, 'find "$$POKELADDER_PULSE_FILE" -mmin -1 | grep -q .']
  interval: 15s
  timeout: 5s
  start_period: 60s

services:
  postgres:
    image: postgres:17-bookworm
    environment:
      POSTGRES_USER: ladder
      POSTGRES_DB: ladder
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as docs/hosting.md shows}
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256mb
    restart: unless-stopped
    stop_grace_period: 60s
    logging: *logging
    healthcheck:
      # Over TCP, which the server that sets up a new volume does not answer.
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -p, "5432", -U, ladder]
      interval: 5s
      timeout: 5s
      start_period: 60s

  redis:
    image: redis:7-bookworm
    # It only wakes workers, so it keeps nothing, and may drop what piles up while they are away.
    command: [redis-server, --save, "", --maxmemory, 64mb, --maxmemory-policy, allkeys-lru]
    restart: unless-stopped
    logging: *logging
    healthcheck:
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
      timeout: 5s

  migrate:
    <<: *ladder
    command: [pokeladder, prepare]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *ladder
    command: [pokeladder, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client as h; c = h.HTTPConnection('127.0.0.1:8000');
          c.request('GET', '/health?only=database'); raise SystemExit(c.getresponse().status != 200)
      interval: 15s
      timeout: 10s
      start_period: 60s

  # Any number: docker compose up -d --scale worker=4
  worker:
    <<: *ladder
    command: [celery, -A, worker, worker, --without-mingle, --without-gossip]
    healthcheck: *pulse

  beat:
    <<: *ladder
    command: [celery, -A, worker, beat]
    healthcheck: *pulse

networks:
  default:
    ipam:
      config:
        - subnet: 172.29.83.0/24

volumes:
  database:
