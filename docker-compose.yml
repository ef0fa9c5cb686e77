# Copy deploy/env.example to .env and fill it in, then: docker compose up --build --detach
name: toolq

x-database: &database
  TOOLQ_DATABASE_URL: postgresql://toolq:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/${POSTGRES_DB:-toolq}

x-broker: &broker
  TOOLQ_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0

x-seal: &seal
  TOOLQ_SECRET_KEY: ${TOOLQ_SECRET_KEY:?set it in .env}

# Each is passed on only if it is set, in .env or in the shell.
x-logs: &logs
  TOOLQ_LOG_FORMAT:
  TOOLQ_LOG_LEVEL:
  TOOLQ_LOG_ERROR_TEXTS:

x-traces: &traces
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT:
  OTEL_EXPORTER_OTLP_HEADERS:
  OTEL_RESOURCE_ATTRIBUTES:
  OTEL_SDK_DISABLED:
  OTEL_SERVICE_NAME:
  OTEL_TRACES_SAMPLER:
  OTEL_TRACES_SAMPLER_ARG:

x-node-environment: &node-environment
  <<: [*database, *broker, *seal, *logs, *traces]

x-config: &config ./deploy/toolq.yaml:/etc/toolq/toolq.yaml:ro
x-health: &health ./deploy/health.py:/etc/toolq/health.py:ro

x-check-times: &check-times
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 60s

x-toolq: &toolq
  build: .
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# An orchestrator or a worker.
x-node: &node
  <<: *toolq
  # Keep it some seconds above ToolSystem.DrainTimeout, or work in hand is killed.
  stop_grace_period: 195s

x-stores-are-ready: &stores-are-ready
  migrate: {condition: service_completed_successfully}
  redis: {condition: service_healthy}

# Docker's defaults allow no mount namespace, so Landlock alone confines the tools. The config and
# the data directory therefore lie outside their working directory, which is /home/toolq.
x-worker: &worker
  <<: *node
  environment: *node-environment
  volumes:
    - *config
    - *health
    - ./deploy/server-tools:/etc/toolq/server-tools:ro
  depends_on: *stores-are-ready

services:
  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_USER: toolq
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_DB: ${POSTGRES_DB:-toolq}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      <<: *check-times
      # Over TCP: the server that sets up a new volume listens only on a socket, and then stops.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, toolq, --dbname, postgres]

  redis:
    image: redis:8
    restart: unless-stopped
    user: redis
    # The password stays off the command line, which any user of the machine can read.
    # Nothing is saved, since Redis holds nothing that can't be lost.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        bind 0.0.0.0
        port 6379
        requirepass "$$REDISCLI_AUTH"
        save ""
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      <<: *check-times
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

  migrate:
    <<: *toolq
    restart: "no"
    command: [toolq, migrate]
    environment: *database
    depends_on:
      postgres: {condition: service_healthy}

  orchestrator:
    <<: *node
    command: [toolq, serve, --config, /etc/toolq/toolq.yaml, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *node-environment
      TOOLQ_API_KEY: ${TOOLQ_API_KEY:?set it in .env}
      TOOLQ_URL: http://127.0.0.1:8000  # For `docker compose exec orchestrator toolq call ...`.
      TOOLQ_FLOWER_URL: ${TOOLQ_FLOWER_URL:-http://127.0.0.1:${TOOLQ_FLOWER_PORT:-5555}}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
    volumes: [*config, *health]
    ports:
      - 127.0.0.1:${TOOLQ_PORT:-8000}:8000
    depends_on:
      <<: *stores-are-ready
      # Compose stops services in the reverse order, so runs drain while their workers still serve.
      worker-default: {condition: service_started}
      worker-heavy: {condition: service_started}
    healthcheck:
      <<: *check-times
      test: [CMD, python, /etc/toolq/health.py, http, "8000", /readyz]

  worker-default:
    <<: *worker
    command: [toolq, worker, --config, /etc/toolq/toolq.yaml, --data, /var/lib/toolq, --pool, default]
    healthcheck:
      <<: *check-times
      test: [CMD, python, /etc/toolq/health.py, worker, default]

  worker-heavy:
    <<: *worker
    command: [toolq, worker, --config, /etc/toolq/toolq.yaml, --data, /var/lib/toolq, --pool, heavy]
    healthcheck:
      <<: *check-times
      test: [CMD, python, /etc/toolq/health.py, worker, heavy]

  flower:
    <<: *toolq
    command: [toolq, flower, --host, 0.0.0.0, --port, "5555"]
    environment:
      <<: [*broker, *logs]
      TOOLQ_FLOWER_PASSWORD: ${TOOLQ_FLOWER_PASSWORD:?set it in .env}
    volumes: [*health]
    ports:
      - 127.0.0.1:${TOOLQ_FLOWER_PORT:-5555}:5555
    depends_on:
      redis: {condition: service_healthy}
    healthcheck:
      <<: *check-times
      test: [CMD, python, /etc/toolq/health.py, http, "5555", /healthcheck]

volumes:
  postgres:
