# One image for Airflow's services and for Spark's, so that the driver and the executors agree on every version.
FROM apache/airflow:3.3.2-python3.11

USER root
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git libcap2-bin openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner airflow --group root --mode 0775 /var/lib/nightbench /var/lib/nightbench/lock

USER airflow
COPY --chown=airflow:root pyproject.toml requirements.txt README.md nightbench.toml /opt/nightbench/
COPY --chown=airflow:root include /opt/nightbench/include
COPY --chown=airflow:root dags /opt/nightbench/dags
COPY --chown=airflow:root plugins /opt/nightbench/plugins
COPY --chown=airflow:root docker/prepare.py /opt/nightbench/
RUN pip install --no-cache-dir --constraint /opt/nightbench/requirements.txt "/opt/nightbench[all,postgres]" \
    && nightbench init /opt/airflow

# A container's added capability reaches an ordinary user's program only if its file carries it too.
USER root
RUN setcap cap_sys_ptrace=ep "$(readlink -f /home/airflow/.local/bin/py-spy)"
USER airflow
