# Airflow 3 and Postgres for one loop, on one machine.
#
#   make .env                # generates every password and key; there are no defaults
#   docker compose up -d     # then http://127.0.0.1:8080, as admin with AIRFLOW_ADMIN_PASSWORD from .env
#
# Put signal files in ./incoming. docs/airflow.md has the rest.
name: clickloop

x-airflow: &airflow
  build: .
  init: true
  restart: unless-stopped
  environment:
    AIRFLOW_HOME: /opt/airflow
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET_KEY:?run make .env}
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run make .env}
    AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "False"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run make .env}
    AIRFLOW__CORE__LOAD_EXAMPLES: "False"
    AIRFLOW__CORE__PARALLELISM: "4"
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/passwords.json
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: &database postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run make .env}@postgres/airflow
    AIRFLOW__SCHEDULER__BATCH_ASSET_EVENTS: "True"
    AIRFLOW_ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run make .env}
    CLICKLOOP_HOME: /opt/airflow/loops/clickloop
    # The ledger has a schema of its own in this database.
    CLICKLOOP_LEDGER__URL: *database
    CLICKLOOP_SIGNALS__FILES: /incoming
  volumes:
    - airflow:/opt/airflow
    - ./incoming:/incoming:ro
  depends_on:
    init:
      condition: service_completed_successfully

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new volume answers on the socket, and then restarts.
      test: pg_isready --host 127.0.0.1 --username airflow
      interval: 5s
      retries: 12

  init:
    <<: *airflow
    restart: "no"
    command:
      - sh
      - -ec
      - |
        airflow db migrate
        clickloop init "$$AIRFLOW_HOME"
        umask 077
        printf '{"admin": "%s"}' "$$AIRFLOW_ADMIN_PASSWORD" >"$$AIRFLOW_HOME/passwords.json"
    depends_on:
      postgres:
        condition: service_healthy

  api-server:
    <<: *airflow
    command: airflow api-server --host 0.0.0.0 --port 8080
    ports:
      - 127.0.0.1:${AIRFLOW_PORT:-8080}:8080
    healthcheck:
      test: python -c 'import urllib.request; urllib.request.urlopen("http://127.0.0.1:8080/api/v2/version")'
      interval: 5s
      retries: 36

  dag-processor:
    <<: *airflow
    command: airflow dag-processor

  scheduler:
    <<: *airflow
    # Task logs are on the shared volume, so nothing has to serve them.
    command: airflow scheduler --skip-serve-logs
    depends_on:
      # A task that starts before the API server answers would fail, and wait for its retry.
      api-server:
        condition: service_healthy

volumes:
  airflow:
  postgres:
