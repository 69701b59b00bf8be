# A server and three workers on Postgres and Temporal. docs/deploy.md explains it.
# This file has not been run: no Docker engine was at hand.
#
#   export AGENTS=$PWD/agents ESTRIBO_TOKEN=... ESTRIBO_SECRET=... POSTGRES_PASSWORD=... OPENAI_API_KEY=...
#   docker compose -f deploy/compose.yaml up --build
name: estribo

x-estribo: &estribo
  build: ..
  restart: unless-stopped
  # The drain, and then the timeout of a write that was sent.
  stop_grace_period: 45s
  volumes:
    # A run remembers its agent's folder, so every process has it at the same path.
    - ${AGENTS:?set it to the absolute path of the folder that holds agent.yaml}:/agents:ro
  depends_on:
    postgres: {condition: service_healthy}
    temporal: {condition: service_healthy}

x-environment: &environment
  ESTRIBO_DB: postgres://estribo@postgres/estribo
  PGPASSWORD: ${POSTGRES_PASSWORD:?}
  # Add the variables that your agent files name.
  OPENAI_API_KEY:
  ANTHROPIC_API_KEY:
  GEMINI_API_KEY:

services:
  server:
    <<: *estribo
    command: [serve, "${AGENT:-agent.yaml}", --listen, ":8080", --temporal, "temporal:7233"]
    environment:
      <<: *environment
      ESTRIBO_TOKEN: ${ESTRIBO_TOKEN:?}
      ESTRIBO_SECRET: ${ESTRIBO_SECRET:?}
      ESTRIBO_OPERATOR_TOKEN:
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *estribo
    command: [worker, "${AGENT:-agent.yaml}", --temporal, "temporal:7233"]
    environment: *environment
    deploy: {replicas: 3}

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: estribo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["journal:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, estribo]
      interval: 2s
      retries: 30

  # The development server: one process with no authentication, so its port is not published. It keeps nothing
  # across a restart, and need not: unfinished runs are queued again from the journal. In production, point
  # --temporal at a Temporal cluster instead.
  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    command: [server, start-dev, --headless, --ip, 0.0.0.0, --dynamic-config-value, frontend.enableServerVersionCheck=false]
    healthcheck:
      test: [CMD, temporal, operator, cluster, health, --address, "127.0.0.1:7233"]
      interval: 2s
      retries: 30

volumes:
  journal:
