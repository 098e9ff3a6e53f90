"""Imports Airflow DAGs as DAG files, and runs the tasks that keep their Python."""
