# One image for Airflow's services and for Spark's, so that the driver and the executors agree on every version.
FROM maven:3.9.9-eclipse-temurin-17 AS jars
COPY .ci/spark-jars /
RUN /spark-jars /opt/spark-jars

# The slim image, since the full one has providers whose own pins clash with requirements.txt.
FROM apache/airflow:slim-3.3.2-python3.11
COPY --from=jars /opt/spark-jars /opt/spark-jars

USER root
RUN apt-get update \
    && apt-get install --yes --no-install-recommends binutils git libcap2-bin openjdk-17-jre-headless procps valgrind \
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
# Such a file can't start in a container without the capability, so it is a copy.
USER root
RUN cp /home/airflow/.local/bin/py-spy /usr/local/bin/py-spy-ptrace \
    && setcap cap_sys_ptrace=ep /usr/local/bin/py-spy-ptrace
USER airflow
