#!/bin/sh
exec "${AIRFLOW_PYTHON:?it is set by the _airflow.yaml that dagward import airflow writes}" "$0" run "$@"
