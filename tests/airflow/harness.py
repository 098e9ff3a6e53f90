"""An Airflow folder, its import, and a real daemon on the result."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
import unittest
from pathlib import Path

import yaml

PROGRAM = os.environ["TESTED_DAGWARD"]
HERE = Path(__file__).parent
PATIENCE = 300
IMPORTS = """
from datetime import datetime, time, timedelta
import pendulum
from airflow.sdk import DAG, Asset, Param, Variable, task, task_group
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
"""


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.1)
    return result


class Site:
    def __init__(self, root=None):
        self.root = root or Path(tempfile.mkdtemp(prefix="dagward-airflow-"))
        self.root.chmod(0o755)  # Under root, PostgreSQL has another account.
        self.source, self.dags, self.home = self.root / "airflow/dags", self.root / "dags", self.root / "home"
        self.source.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(self.root),
            "DAGWARD_HOME": str(self.home),
            "AIRFLOW_HOME": str(self.source.parent),
            "PYTHONPATH": str(HERE / "providers"),
        }
        self.daemon = None

    def write(self, name, text, imports=IMPORTS):
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            (imports if name.endswith(".py") else "") + textwrap.dedent(text).replace("BOX", str(self.root))
        )

    def dagward(self, *words):
        return subprocess.run([PROGRAM, *words], env=self.env, capture_output=True, text=True)

    def json(self, *words):
        done = self.dagward(*words, "--json")
        if not done.stdout:
            raise AssertionError(f"dagward {' '.join(words)}: {done.stderr}")
        return json.loads(done.stdout)

    def import_words(self):
        return ["import", "airflow", str(self.source), "--out", str(self.dags), "--python", sys.executable]

    def bring_over(self, *words):
        self.result = self.json(*self.import_words(), *words)
        self.forms = {dag["id"]: dag["tasks"] for dag in self.result["dags"]}
        self.report = (self.dags / "airflow-report.md").read_text()

    def file(self, dag):
        return yaml.safe_load((self.dags / f"{dag}.yaml").read_text())

    def add_secret(self, name, value):
        (self.root / "secrets").mkdir(exist_ok=True)
        (self.root / "secrets" / name).write_text(value)

    def start(self, **config):
        self.home.mkdir(exist_ok=True)
        (self.root / "secrets").mkdir(exist_ok=True)
        usual = {"dags": str(self.dags), "secrets_dir": str(self.root / "secrets"), "min_free_disk": "1MiB"}
        (self.home / "config.yaml").write_text(json.dumps(usual | {"listen": "127.0.0.1:0", "workers": 2} | config))
        with open(self.root / "serve.log", "w") as log:
            self.daemon = subprocess.Popen([PROGRAM, "serve"], env=self.env, stdout=log, stderr=log)
        until(lambda: self.daemon.poll() is not None or self.dagward("ping").returncode == 0, "the daemon")
        if self.daemon.poll() is not None:
            raise AssertionError((self.root / "serve.log").read_text())

    def stop(self):
        if self.daemon:
            self.dagward("stop", "--cancel")
            self.daemon.wait()
            self.daemon = None

    def close(self):
        self.stop()
        shutil.rmtree(self.root)

    def run(self, dag, *words):
        return Run(self, self.json("trigger", dag, *words)["id"])

    def await_run(self, dag, count=1):
        """The DAG's latest run, once it has so many."""
        runs = until(lambda: len(found := self.json("runs", dag)) >= count and found, f"run {count} of {dag}")
        return Run(self, runs[0]["id"])


class Run:
    def __init__(self, site, number):
        self.site, self.id = site, str(number)
        site.dagward("wait", self.id)
        self.json = site.json("show", self.id)
        self.state = self.json["state"]
        self.tasks = {task["id"]: task for task in self.json["tasks"]}
        self.states = {name: task["state"] for name, task in self.tasks.items()}

    def value(self, task):
        if self.states[task] != "success":
            raise AssertionError(f"{task} is {self.states[task]}: {self.tasks[task]['cause']}\n{self.log(task)}")
        return self.tasks[task]["outputs"].get("return_value")

    def log(self, task):
        return self.site.dagward("logs", self.id, task).stdout


class SiteTest(unittest.TestCase):
    """The tests of a class share one import and one daemon, since Airflow takes seconds to load."""

    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.site = Site()
        cls.addClassCleanup(cls.site.close)
        cls.prepare(cls.site)
