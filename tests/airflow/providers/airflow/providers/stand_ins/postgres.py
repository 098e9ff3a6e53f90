import psycopg2
from airflow.providers.common.sql.hooks.sql import DbApiHook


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
