FROM python:3.12-slim

# LightGBM needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.txt '/src[airflow-postgres]'

RUN useradd --create-home airflow && install -d -o airflow -m 700 /opt/airflow
USER airflow
WORKDIR /opt/airflow
