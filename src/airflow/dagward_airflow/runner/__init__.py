"""Runs one Airflow operator as one attempt of a task, with no Airflow service."""
