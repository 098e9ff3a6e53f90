"""Loads an Airflow DAG folder, and writes a DAG file for each of its DAGs."""
