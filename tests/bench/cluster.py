"""The tests' Kubernetes, started for one case, and its API as its administrator calls it."""

import ctypes
import http.client
import json
import os
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

SCRIPT = Path(__file__).resolve().parents[1] / "kubernetes/cluster"
IMAGE = "localhost/busybox:test"
NAMESPACE = "bench"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.kubeconfig = folder / "bench.kubeconfig"  # That of Dagward's service account.
        self.tls = ssl.create_default_context(cafile=folder / "authority.crt")
        self.tls.load_cert_chain(folder / "admin.crt", folder / "admin.key")

    def kubectl(self, *arguments: str, text: str = "") -> None:
        command: list[str | Path] = [SCRIPT, "enter", self.folder, "kubectl", "--namespace", NAMESPACE, *arguments]
        subprocess.run(command, input=text, text=True, stdout=subprocess.DEVNULL, check=True)

    @contextmanager
    def response(self, method: str, path: str, body: object = None) -> Iterator[http.client.HTTPResponse]:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        with closing(http.client.HTTPSConnection("127.0.0.1", context=self.tls, timeout=600)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body), {"Content-Type": kind})
            response = connection.getresponse()
            if response.status >= 300:
                raise ConnectionError(f"{method} {path}: {response.status} {response.read().decode()}")
            yield response

    def call(self, method: str, path: str, body: object = None) -> Any:
        with self.response(method, path, body) as response:
            return json.load(response)

    def changed_pods(self) -> Iterator[Any]:
        """Each pod that is there, and then each change. A watch that falls behind is ended, so it starts again."""
        while True:
            with self.response("GET", PODS + "?watch=true") as events:
                yield from (event["object"] for event in map(json.loads, events) if event["type"] != "ERROR")


def enter_network(descriptor: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(descriptor, 0) < 0:
        raise OSError(ctypes.get_errno(), "cannot enter a network namespace")


@contextmanager
def started_cluster(folder: Path) -> Iterator[Cluster]:
    """Within the block, this process and those that it starts are in the cluster's network."""
    subprocess.run([SCRIPT, "up", folder, str(os.getpid())], check=True)
    with open("/proc/self/ns/net") as own, open(f"/proc/{int((folder / 'pid').read_text())}/ns/net") as other:
        try:
            cluster = Cluster(folder)
            cluster.kubeconfig.write_bytes(subprocess.check_output([SCRIPT, "namespace", folder, NAMESPACE]))
            enter_network(other.fileno())
            yield cluster
        finally:
            enter_network(own.fileno())
            subprocess.run([SCRIPT, "down", folder], check=True)
