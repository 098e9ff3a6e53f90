"""conda-forge lacks the providers for PostgreSQL, Docker and Kubernetes, so these classes take their arguments."""

import psycopg2
from airflow.providers.common.sql.hooks.sql import DbApiHook
from airflow.sdk import BaseOperator


def provider_info():
    hook = {"connection-type": "postgres", "hook-class-name": __name__ + ".PostgresHook"}
    return {"package-name": "stand-ins", "name": "Stand-ins", "description": "", "connection-types": [hook]}


class PostgresHook(DbApiHook):
    conn_name_attr = "postgres_conn_id"
    default_conn_name = "postgres_default"
    conn_type = "postgres"
    hook_name = "Postgres"
    supports_autocommit = True

    def get_conn(self):
        found = self.connection
        return psycopg2.connect(
            host=found.host, port=found.port, user=found.login, password=found.password, dbname=found.schema
        )


class DockerOperator(BaseOperator):
    template_fields = ("image", "command", "environment")

    def __init__(
        self,
        *,
        image,
        command=None,
        entrypoint=None,
        environment=None,
        mounts=None,
        network_mode=None,
        mem_limit=None,
        privileged=False,
        **kwargs
    ):
        super().__init__(**kwargs)
        self.image, self.command, self.environment = image, command, environment


class KubernetesPodOperator(BaseOperator):
    template_fields = ("image", "cmds", "arguments")

    def __init__(
        self,
        *,
        image,
        cmds=None,
        arguments=None,
        env_vars=None,
        namespace=None,
        name=None,
        node_selector=None,
        do_xcom_push=False,
        **kwargs
    ):
        super().__init__(do_xcom_push=do_xcom_push, **kwargs)
        self.image, self.cmds, self.arguments = image, cmds, arguments
