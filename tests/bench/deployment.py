"""A daemon in a home of its own, on its embedded database, with every default that a case does not name."""

import http.client
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from machine import descendants, free_port, memory_field, timed, wait_until
from report import Figure
from shapes import write_files

OVERVIEW = "dags?recent=20"


def request(port: int, method: str, path: str, token: str = "", body: object = None) -> Any:
    headers = {"Content-Type": "application/json"} | ({"Authorization": "Bearer " + token} if token else {})
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read()
    if response.status >= 300:
        raise ConnectionError(f"{method} {path}: {response.status} {text.decode()}")
    return json.loads(text) if "json" in response.headers["Content-Type"] else text


class Deployment:
    process: subprocess.Popen[bytes]

    def __init__(self, program: Path, folder: Path, config: Mapping[str, object]) -> None:
        self.program = program
        self.folder = folder
        self.home = folder / "home"
        self.dags = folder / "dags"
        self.port = free_port()
        settings: dict[str, object] = {"dags": str(self.dags), "listen": f"127.0.0.1:{self.port}", **config}
        if "git" in settings:
            del settings["dags"]
        (folder / "config.yaml").write_text(json.dumps(settings))

    def command(self, *arguments: str) -> list[str | Path]:
        return [self.program, *arguments, "--home", self.home]

    def ask(self, *arguments: str) -> str:
        return subprocess.check_output(self.command(*arguments), text=True).strip()

    def start(self, launcher: Sequence[str] = ()) -> float:
        """Gives the seconds until it answers. The launcher must execute the daemon in its own place."""
        began = time.perf_counter()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("DAGWARD_")}
        with open(self.folder / "serve.log", "ab") as log:
            serve = self.command("serve", "--config", str(self.folder / "config.yaml"))
            self.process = subprocess.Popen([*launcher, *serve], env=environment, stderr=log, start_new_session=True)
        if wait_until(lambda: self.process.poll() or request(self.port, "GET", "/healthz"), "the daemon") == 1:
            raise RuntimeError((self.folder / "serve.log").read_text())
        return time.perf_counter() - began

    def stop(self) -> None:
        if self.process.poll() is None:
            subprocess.run(self.command("stop", "--cancel"), capture_output=True, check=True)
            self.process.wait()

    @cached_property
    def token(self) -> str:
        return self.ask("token", "create", "bench", "--role", "operator")

    @cached_property
    def psql(self) -> list[str]:
        return ["psql", self.ask("db", "url"), "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", "SET search_path = dagward"]

    def api(self, path: str, method: str = "GET") -> Any:
        return request(self.port, method, "/api/v1/" + path, self.token)

    def time_to_answer(self, path: str) -> float:
        began = time.perf_counter()
        self.api(path)
        return time.perf_counter() - began

    def sql(self, *statements: str) -> str:
        return subprocess.check_output(self.psql + [f"--command={each}" for each in statements], text=True).strip()

    def run(self, dag: str) -> float:
        """The wall time of `trigger --wait`, which must succeed."""
        return timed(self.command("trigger", dag, "--wait"))

    def commits(self) -> int:
        return int(self.sql("SELECT batch FROM daemon"))

    def children(self, name: str) -> list[int]:
        return [pid for pid, own in descendants(self.process.pid).items() if own == name]

    def peak_mib(self) -> float:
        return memory_field(self.process.pid, "status", "VmHWM")


@dataclass(frozen=True)
class Bench:
    program: Path
    parent: Path
    pairs: int

    @contextmanager
    def folder(self) -> Iterator[Path]:
        folder = Path(tempfile.mkdtemp(prefix="dagward-bench-", dir=self.parent))
        folder.chmod(0o755)  # Under root, PostgreSQL has another account.
        try:
            yield folder
        finally:
            shutil.rmtree(folder)

    @contextmanager
    def deploy(
        self, dags: Mapping[str, str], launcher: Sequence[str] = (), /, **config: object
    ) -> Iterator[Deployment]:
        with self.folder() as folder:
            deployment = Deployment(self.program, folder, config)
            write_files(deployment.dags, dags, ".yaml")
            try:
                deployment.start(launcher)
                yield deployment
            finally:
                deployment.stop()


Case = Callable[[Bench], Iterator[Figure]]
