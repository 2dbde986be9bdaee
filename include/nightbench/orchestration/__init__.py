"""The only package that imports Airflow: tasks, links, and the report inside the Airflow UI."""
