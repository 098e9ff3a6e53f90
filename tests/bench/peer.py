"""Airflow with LocalExecutor on a PostgreSQL of its own, and Dagward beside it."""

import os
import random
import secrets
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from deployment import Bench, request
from machine import descendants, free_port, pss_mib, wait_until
from report import Figure, median_of, paired, say, span
from shapes import airflow_file, chain, dag_file, fan_with_ends, write_files
from speed import stamp_command, start_latency

PARALLELISM = 32
IN_BASH = {"chain": (chain(50), "true"), "fan": (fan_with_ends(200), "true")}

# The fastest of seven configurations that were tried on two cores.
TUNING = {
    "CORE__PARALLELISM": PARALLELISM,
    "CORE__MAX_ACTIVE_TASKS_PER_DAG": PARALLELISM,
    "SCHEDULER__MAX_TIS_PER_QUERY": PARALLELISM,
    "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": 0.01,
    "DATABASE__SQL_ALCHEMY_POOL_SIZE": 20,
    "DATABASE__SQL_ALCHEMY_MAX_OVERFLOW": 20,
    "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": 300,
    "DAG_PROCESSOR__PARSING_PROCESSES": 1,
}


def send(roots: list[int], number: signal.Signals) -> None:
    for pid in [pid for root in roots for pid in (root, *descendants(root))]:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


@contextmanager
def postgres(folder: Path) -> Iterator[str]:
    """Gives its URL. Only its socket's folder, which others cannot enter, lets anybody in."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None
    data = folder / "postgres"
    data.mkdir(0o700)
    if user:
        shutil.chown(data, user)

    def run(program: str, *arguments: str) -> None:
        command = [str(programs / program), "-D", str(data), *arguments]
        subprocess.run(command, user=user, cwd="/", stdout=subprocess.DEVNULL, check=True)

    run("initdb", "-U", "airflow", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8")
    run("pg_ctl", "start", "-l", str(data / "log"), "-o", f"-k {data} -h '' -N 200")
    try:
        yield f"postgresql+psycopg2://airflow@/postgres?host={data}"
    finally:
        run("pg_ctl", "stop")


class Airflow:
    def __init__(self, prefix: Path, home: Path, dags: Mapping[str, str], stack: ExitStack) -> None:
        self.port = free_port()
        self.token = ""
        self.services: list[int] = []
        write_files(home / "dags", dags, ".py")
        environment = self.environment(prefix, home, stack.enter_context(postgres(home)))
        log = stack.enter_context(open(home / "airflow.log", "ab"))
        options: dict[str, Any] = {"env": environment, "cwd": home, "stdout": log, "stderr": log}
        subprocess.run(["airflow", "db", "migrate"], check=True, **options)
        # The scheduler's log server would listen on every interface.
        for service in (["api-server"], ["scheduler", "--skip-serve-logs"], ["dag-processor"]):
            process = stack.enter_context(subprocess.Popen(["airflow", *service], **options))
            stack.callback(send, [process.pid], signal.SIGKILL)
            self.services.append(process.pid)
        self.token = wait_until(lambda: request(self.port, "GET", "/auth/token"), "Airflow", step=1)["access_token"]
        wait_until(lambda: self.api("dags")["total_entries"] == len(dags), "Airflow to read its DAGs", step=1)

    def environment(self, prefix: Path, home: Path, database: str) -> dict[str, str]:
        settings = TUNING | {
            "CORE__EXECUTOR": "LocalExecutor",
            "CORE__LOAD_EXAMPLES": False,
            "CORE__DAGS_ARE_PAUSED_AT_CREATION": False,
            "CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": True,
            "CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{self.port}/execution/",
            "CORE__HOSTNAME_CALLABLE": "socket.gethostname",
            "DATABASE__SQL_ALCHEMY_CONN": database,
            "API__HOST": "127.0.0.1",
            "API__PORT": self.port,
            "API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "SCHEDULER__ENABLE_HEALTH_CHECK": False,
        }
        own = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(home), "AIRFLOW_HOME": str(home), "LANG": "C.UTF-8"}
        no_telemetry = {"DO_NOT_TRACK": "1", "SCARF_ANALYTICS": "false"}
        return own | no_telemetry | {f"AIRFLOW__{key}": str(value) for key, value in settings.items()}

    def api(self, path: str, body: object = None) -> Any:
        return request(self.port, "GET" if body is None else "POST", "/api/v2/" + path, self.token, body)

    def run(self, dag: str) -> tuple[float, float]:
        """When it was asked for, and when Airflow says that it ended, so that our polling does not count."""
        asked = time.time()
        path = f"dags/{dag}/dagRuns"
        path += "/" + self.api(path, {"logical_date": None})["dag_run_id"]
        time.sleep(1)
        ended = wait_until(lambda: self.api(path)["end_date"], dag, 600, step=2)
        if self.api(path)["state"] != "success":
            raise RuntimeError(f"Airflow's {dag} failed")
        return asked, datetime.fromisoformat(ended).timestamp()

    def wall_time(self, dag: str) -> float:
        asked, ended = self.run(dag)
        return ended - asked

    def start_latency(self, stamps: Path) -> float:
        time.sleep(random.random())  # So as not to fall in step with the scheduler's loop.
        asked, _ = self.run("stamp")
        return float(stamps.read_text()) - asked

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Even with nothing to do, it takes much of a core."""
        send(self.services, signal.SIGSTOP)
        try:
            time.sleep(0.1)
            yield
        finally:
            send(self.services, signal.SIGCONT)


def bash_case(bench: Bench) -> Iterator[Figure]:
    """The Airflow case's work without Airflow, which would disturb a comparison of two builds."""
    with bench.deploy({name: dag_file(*work) for name, work in IN_BASH.items()}, workers=PARALLELISM) as dagward:
        for dag, name in {"chain": "Chain of 50", "fan": "Fan of 200"}.items():
            took = median_of(partial(dagward.run, dag), bench.pairs)
            yield Figure(f"{name} in bash", span(took), cost=took)


def airflow_case(bench: Bench, prefix: Path) -> Iterator[Figure]:
    with ExitStack() as stack:
        home = stack.enter_context(bench.folder())
        stamps = home / "at"
        work = IN_BASH | {"stamp": (chain(1), stamp_command(stamps))}
        airflow = Airflow(prefix, home, {name: airflow_file(name, *work[name]) for name in work}, stack)
        dagward = stack.enter_context(bench.deploy({name: dag_file(*work[name]) for name in work}, workers=PARALLELISM))
        version = airflow.api("version")["version"]
        say(f"Airflow {version} is ready")
        airflow.run("stamp")
        dagward.run("stamp")

        def our_latency() -> float:
            with airflow.paused():
                return start_latency(dagward, stamps)

        def our_time(dag: str) -> float:
            with airflow.paused():
                return dagward.run(dag)

        results = {
            "Chain of 50": (60, paired(lambda: airflow.wall_time("chain"), lambda: our_time("chain"), 5)),
            "Fan of 200": (100, paired(lambda: airflow.wall_time("fan"), lambda: our_time("fan"), 5)),
            "Trigger to task start": (30, paired(lambda: airflow.start_latency(stamps), our_latency, 21)),
        }
        for name, (least, times) in results.items():
            result = f"{times.ratio:.0f} times faster: {span(times.second)} and {span(times.first)}"
            title = f"{name}, beside Airflow {version}"
            yield Figure(title, result, f"{least} times", times.ratio >= least, times.second)
        memory = pss_mib(pid for root in airflow.services for pid in (root, *descendants(root)))
        yield Figure("Airflow's PSS after that", f"{memory:.0f} MiB")
