# nightbench for a team, on one machine. Run docker/make-env once, then `docker compose up --detach --build`.
# `--profile spark` adds a Spark master and a worker; docs/deployment.md says how to use them.
name: nightbench

x-image: &image
  image: nightbench:0.2.0
  pull_policy: never # `prepare` alone builds it, since several builds of one tag race

x-s3-login: &s3-login
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run docker/make-env}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run docker/make-env}

x-airflow-environment: &airflow-environment
  <<: *s3-login
  AIRFLOW__API__BASE_URL: http://127.0.0.1:8080
  AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET_KEY:?run docker/make-env}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run docker/make-env}
  AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "False"
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__CORE__EXECUTOR: LocalExecutor
  AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run docker/make-env}
  AIRFLOW__CORE__LOAD_EXAMPLES: "False"
  AIRFLOW__CORE__PARALLELISM: "3"
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /var/lib/nightbench/logins.json
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
  AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: "600"
  AIRFLOW__DAG_PROCESSOR__STALE_DAG_THRESHOLD: "1200"
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run docker/make-env}@postgres:5432/airflow
  AIRFLOW_CONN_SMTP_DEFAULT: '{"conn_type": "smtp", "host": "mailpit", "port": 1025, "extra": {"disable_ssl": true, "disable_tls": true, "from_email": "nightbench@example.org"}}'
  AIRFLOW_CONN_SPARK_DEFAULT: '{"conn_type": "spark", "host": "${SPARK_MASTER:-local[*]}"}'
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  AWS_ENDPOINT_URL: http://seaweedfs:8333
  NIGHTBENCH_CONFIG: /opt/airflow/nightbench.toml
  NIGHTBENCH_HOME: /var/lib/nightbench
  NIGHTBENCH_HOST_LOCK: /var/lib/nightbench/lock/host
  NIGHTBENCH_NOTIFY__BASE_URL: http://127.0.0.1:8080/nightbench/reports/
  NIGHTBENCH_NOTIFY__TO: ${MAIL_TO:-team@example.org}
  NIGHTBENCH_STORE: s3://benchmarks/nightbench
  # Spark's workers read the generated trace from the exchange.
  NIGHTBENCH_SUITES__TRACE__SPARK_EXCHANGE: ${SPARK_MASTER:+s3://benchmarks/spark}
  NIGHTBENCH_SUITES__TRACE__SPARK_JARS: ${SPARK_MASTER:+/opt/spark-jars}

x-airflow: &airflow
  <<: *image
  init: true
  restart: unless-stopped
  environment: *airflow-environment
  volumes:
    - ./nightbench.toml:/opt/airflow/nightbench.toml:ro
    - airflow-logs:/opt/airflow/logs
    - nightbench-home:/var/lib/nightbench
  depends_on:
    prepare: {condition: service_completed_successfully}

x-health: &health {interval: 10s, timeout: 10s, retries: 12, start_period: 20s}
# These checks start a Python that takes seconds of CPU, so they are rare: they share the machine with the benchmarks.
x-costly-health: &costly-health {interval: 30m, timeout: 60s, retries: 2, start_period: 3m}

services:
  postgres:
    image: postgres:17.6
    restart: unless-stopped
    environment:
      POSTGRES_DB: airflow
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: {<<: *health, test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]}

  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only S3 listens beyond the container's own loopback: the filer's port needs no login.
    command: >-
      server -s3 -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
      -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=1024 -volume.max=0
    environment: *s3-login
    ports: ["127.0.0.1:8333:8333"]
    volumes: [seaweedfs:/data]
    stop_grace_period: 40s
    healthcheck: {<<: *health, test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]}

  mailpit:
    image: axllent/mailpit:v1.30.1
    restart: unless-stopped
    environment:
      MP_DATABASE: /data/mailpit.db
      MP_DISABLE_VERSION_CHECK: "true"
    ports: ["127.0.0.1:8025:8025"]
    volumes: [mailpit:/data]
    healthcheck: {<<: *health, test: [CMD, /mailpit, readyz]}

  prepare:
    <<: *airflow
    build: .
    restart: "no"
    command: [python, /opt/nightbench/prepare.py]
    environment:
      <<: *airflow-environment
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run docker/make-env}
    depends_on:
      postgres: {condition: service_healthy}
      seaweedfs: {condition: service_healthy}
      mailpit: {condition: service_healthy}

  api-server:
    <<: *airflow
    command: [api-server]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck: {<<: *health, test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/api/v2/monitor/health"]}

  dag-processor:
    <<: *airflow
    command: [dag-processor]
    healthcheck: {<<: *costly-health, test: [CMD, airflow, jobs, check, --job-type, DagProcessorJob, --local]}

  scheduler:
    <<: *airflow
    command: [scheduler, --skip-serve-logs]
    cap_add: [SYS_PTRACE] # tasks run here, and py-spy attaches to ipyparallel's scheduler
    depends_on:
      api-server: {condition: service_healthy} # it resumes a night at once, and tasks need the API
    healthcheck: {<<: *costly-health, test: [CMD, airflow, jobs, check, --job-type, SchedulerJob, --local]}

  spark-master:
    <<: *image
    profiles: [spark]
    init: true
    restart: unless-stopped
    entrypoint: [spark-class, org.apache.spark.deploy.master.Master, --host, spark-master, --webui-port, "8081"]
    ports: ["127.0.0.1:8081:8081"]
    healthcheck: {<<: *health, test: [CMD, curl, --fail, --silent, "http://spark-master:8081/json/"]}

  spark-worker:
    <<: *image
    profiles: [spark]
    init: true
    restart: unless-stopped
    entrypoint: [spark-class, org.apache.spark.deploy.worker.Worker, --webui-port, "8082", --work-dir, /tmp/spark, "spark://spark-master:7077"]
    depends_on:
      spark-master: {condition: service_healthy}
    healthcheck: {<<: *health, test: [CMD, curl, --fail, --silent, "http://spark-worker:8082/json/"]}

volumes:
  airflow-logs:
  mailpit:
  nightbench-home:
  postgres:
  seaweedfs:
