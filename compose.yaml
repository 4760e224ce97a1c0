# Two replicas and PostgreSQL. Untested: no Docker engine has run this file yet.
# It needs KNOWHOW_TOKEN and POSTGRES_PASSWORD, in the environment or in .env.

x-replica: &replica
  build: .
  restart: unless-stopped
  init: true
  # The sandbox can't start without these. docs/sandbox.md says what they give up.
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
  stop_grace_period: 30s
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    # Only these containers are on the network, and the database has no certificate.
    KNOWHOW_DATABASE: postgres://knowhow@postgres/knowhow?sslmode=disable
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    KNOWHOW_TOKEN: ${KNOWHOW_TOKEN:?Set KNOWHOW_TOKEN to a long random secret}
    KNOWHOW_MODEL: ${KNOWHOW_MODEL:-}
    KNOWHOW_MODEL_URL: ${KNOWHOW_MODEL_URL:-}
    KNOWHOW_MODEL_KEY: ${KNOWHOW_MODEL_KEY:-}

services:
  one:
    <<: *replica
    ports: ["127.0.0.1:8787:8787"]

  two:
    <<: *replica
    ports: ["127.0.0.1:8788:8787"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: knowhow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=knowhow"]
      interval: 2s
      retries: 30

volumes:
  database:
