# Three nodes behind a load balancer, on one ClickHouse and one PostgreSQL. docs/scaling.md says how to start it.
# The passwords go into URLs, so keep them to letters and digits.
name: wakeline

services:
  balancer:
    image: nginx:1.28-alpine
    ports:
      - 127.0.0.1:4318:4318
      - 127.0.0.1:4317:4317
    volumes:
      - ./packaging/load-balancer.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on:
      node: { condition: service_healthy }
    restart: unless-stopped

  node:
    build: .
    deploy:
      replicas: 3
    environment:
      WAKELINE_CLICKHOUSE: http://wakeline:${CLICKHOUSE_PASSWORD:?}@clickhouse:8123/wakeline
      WAKELINE_POSTGRES: postgres://wakeline:${POSTGRES_PASSWORD:?}@postgres/wakeline
      WAKELINE_OPERATOR_KEY: ${WAKELINE_OPERATOR_KEY:?}
      WAKELINE_PUBLIC_URL: ${WAKELINE_PUBLIC_URL:-http://localhost:4318}
    depends_on:
      clickhouse: { condition: service_healthy }
      postgres: { condition: service_healthy }
    stop_grace_period: 1m
    restart: unless-stopped

  clickhouse:
    image: clickhouse/clickhouse-server:26.12
    environment:
      CLICKHOUSE_USER: wakeline
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?}
    volumes:
      - clickhouse:/var/lib/clickhouse
    ulimits:
      nofile: 262144
    healthcheck:
      test: wget --quiet --spider http://127.0.0.1:8123/ping
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: wakeline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username wakeline
      interval: 5s
      start_period: 1m
    restart: unless-stopped

volumes:
  clickhouse:
  postgres:
