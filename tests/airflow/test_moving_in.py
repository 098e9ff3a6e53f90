"""Follows docs/moving-in.md, from an Airflow with a database of its own to SQL operators on a real PostgreSQL."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import psycopg2
from harness import HERE, PROGRAM, SiteTest, until

PAGE = HERE.parents[1] / "docs/moving-in.md"
ORDERS = """
from airflow.providers.common.sql.operators.sql import SQLCheckOperator, SQLExecuteQueryOperator

with DAG("orders", schedule=timedelta(seconds=2), start_date=datetime(2024, 1, 1), catchup=True, max_active_runs=1,
         params={"table": "orders"}, default_args={"conn_id": "warehouse"}):
    load = SQLExecuteQueryOperator(task_id="load", sql="sql/load.sql", pool="database", split_statements=True)
    load >> SQLCheckOperator(task_id="check", sql="SELECT count(*) FROM orders")
"""
LOAD = """
CREATE TABLE IF NOT EXISTS orders (region text, missing text, slot timestamptz);
INSERT INTO {{ params.table }} VALUES ('{{ var.value.region }}', '{{ var.value.get("missing", "usual") }}', '{{ ts }}');
"""
# One process is quicker than Airflow's commands, each of which takes seconds to start.
FILL_AIRFLOW = """
import sys
from airflow.models import Connection, DagModel, Pool, Variable
from airflow.models.dagbundle import DagBundleModel
from airflow.utils import db, session

db.initdb()
with session.create_session() as rows:
    rows.add_all([Connection("warehouse", uri=sys.argv[1]), Variable(key="region", val="north-east")])
    rows.add_all([Pool(pool="database", slots=3, include_deferred=False), DagBundleModel(name="dags-folder")])
    rows.flush()
    rows.add(DagModel(dag_id="orders", bundle_name="dags-folder", is_paused=False))
"""
FERNET_KEY = "A" * 43 + "="


class MovingIn(SiteTest):
    @classmethod
    def start_warehouse(cls, site):
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        folder = site.root / "warehouse"
        folder.mkdir()
        (site.root / "password").write_text("p@ss word")
        account = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
        if account:
            subprocess.run(["chown", "postgres", folder], check=True)
        initdb = [
            programs / "initdb",
            "-N",
            "-U",
            "etl",
            "-A",
            "scram-sha-256",
            "--pwfile",
            site.root / "password",
            folder,
        ]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **account)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = str(probe.getsockname()[1])
        server = subprocess.Popen(
            [programs / "postgres", "-D", folder, "-k", "", "-h", "127.0.0.1", "-p", port],
            stderr=subprocess.DEVNULL,
            **account,
        )
        cls.addClassCleanup(server.wait)
        cls.addClassCleanup(server.send_signal, 2)
        until(
            lambda: subprocess.run([programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]).returncode == 0,
            "PostgreSQL",
        )
        return f"postgres://etl:p%40ss%20word@127.0.0.1:{port}/postgres"

    @classmethod
    def prepare(cls, site):
        cls.url = cls.start_warehouse(site)
        site.write("orders.py", ORDERS)
        site.write("sql/load.sql", LOAD)
        site.env["AIRFLOW__CORE__FERNET_KEY"] = FERNET_KEY
        site.env["PATH"] = os.pathsep.join(
            [os.path.dirname(PROGRAM), site.env["PATH"], os.path.dirname(sys.executable)]
        )
        subprocess.run([sys.executable, "-c", FILL_AIRFLOW, cls.url], env=site.env, check=True, capture_output=True)
        site.dags.mkdir()
        site.start(pools={"database": 3})

    def type(self, command):
        """The page's paths and accounts are those of a server, and become the test's."""
        site = self.site
        places = {
            "/opt/airflow/bin/python": sys.executable,
            "/srv/airflow": site.source.parent,
            "/etc/dagward": site.root,
        }
        for theirs, ours in (places | {"sudo ": "", "-o dagward-daemon ": ""}).items():
            command = command.replace(theirs, str(ours))
        done = subprocess.run(["bash", "-ec", command], env=site.env, cwd=site.root, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout}{done.stderr}")

    def rows(self):
        with psycopg2.connect(self.url) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT region, missing FROM orders")
            return cursor.fetchall()

    def test_the_page_leads_to_a_dag_of_sql_operators_that_runs(self):
        site = self.site
        blocks = re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)
        for block in blocks:
            if "dagward resume" in block:
                self.assertEqual(self.rows(), [("north-east", "usual")])
                self.check_failing_statement()
            self.type(block)
        self.assertIn("dagward resume orders", "".join(blocks))
        self.assertIn("pools:\n  database: 3\n", (site.dags / "airflow-report.md").read_text())
        self.assertEqual(site.json("gaps"), [])
        site.json("pause", "orders")

    def check_failing_statement(self):
        run = self.site.run("orders", "--param", "table=absent")
        self.assertEqual(run.states, {"load": "failed", "check": "upstream_failed"})
        self.assertIn('relation "absent" does not exist', run.tasks["load"]["cause"])
        self.assertNotIn("p@ss word", run.log("load"))
        # The slots that pass meanwhile are Airflow's, and must not run here too.
        self.assertNotEqual(self.site.json("gaps"), [])
