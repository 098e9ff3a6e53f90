"""Asks the daemon about other runs, through its control socket."""

import http.client
import json
import os
import socket
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode

from dagward_airflow.names import dagward_id
from dagward_airflow.runner.failure import CannotRun

PAGE = 500


class ControlConnection(http.client.HTTPConnection):
    def connect(self) -> None:
        # A socket's path may have only 107 bytes.
        home = os.open(os.environ["DAGWARD_HOME"], os.O_PATH)
        try:
            self.sock = socket.socket(socket.AF_UNIX)
            self.sock.connect(f"/proc/self/fd/{home}/control.sock")
        finally:
            os.close(home)


def ask(path: str, body: object = None) -> tuple[int, Any]:
    """Tasks outlive the daemon and its database, so this waits for both. The task's timeout ends that wait."""
    while True:
        connection = ControlConnection("localhost")
        try:
            connection.request("GET" if body is None else "POST", "/api/v1/" + path, json.dumps(body) if body else None)
            response = connection.getresponse()
            answer = json.load(response)
            if response.status < 300:
                return response.status, answer
            if response.status != 503:
                raise CannotRun(f"Dagward has refused its request: {answer['error']}")
        except PermissionError:
            raise CannotRun("it must ask the daemon about other runs, and its 'user' may not") from None
        except (OSError, http.client.HTTPException):
            pass
        finally:
            connection.close()
        time.sleep(1)


def dag_path(dag_id: str) -> str:
    return "dags/" + quote(dagward_id(dag_id), safe="")


def runs_of(dag_id: str) -> Iterator[Any]:
    """Newest first."""
    query: dict[str, object] = {"dag": dagward_id(dag_id), "limit": PAGE}
    while page := ask("runs?" + urlencode(query))[1]:
        yield from page
        query["before"] = page[-1]["id"]


def tasks_of(run: Any) -> dict[str, Any]:
    """The run's tasks, in the form that `DAGWARD_INPUTS` has for the tasks upstream."""
    tasks: dict[str, Any] = {}
    for task in ask(f"runs/{run}")[1]["tasks"]:
        if "task" in task:
            tasks.setdefault(task["task"], {"outputs": {}, "instances": []})["instances"].append(task)
        else:
            tasks[task["id"]] = task
    return tasks


def members(task: Any) -> list[Any]:
    """The instances of a task, or the task itself if it has none."""
    return list(task.get("instances") or [task])
