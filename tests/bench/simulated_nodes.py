"""Stands in for the kubelets of many nodes. It takes each pod's upload, and then keeps the pod running.

Usage: simulated_nodes.py CLUSTER_FOLDER PODS
"""

import asyncio
import base64
import hashlib
import resource
import ssl
import struct
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any
from urllib.parse import unquote_plus

from cluster import IMAGE, PODS, Cluster
from simulated_worker import SimulatedWorker

PORT = 10251
PODS_OF_A_NODE = 110
BINARY, PING, PONG = 2, 9, 10


class Stream:
    """The node's end of an `exec`, in version 4 of its protocol over a WebSocket."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.writer = writer

    async def accept(self) -> str:
        """Gives the request's target."""
        first, *lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().splitlines()
        key = next(line.split()[1] for line in lines if line.lower().startswith("sec-websocket-key:"))
        proof = base64.b64encode(hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest())
        self.writer.write(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n")
        self.writer.write(b"Sec-WebSocket-Protocol: v4.channel.k8s.io\r\nSec-WebSocket-Accept: %s\r\n\r\n" % proof)
        return first.split()[1]

    def write(self, payload: bytes, opcode: int = BINARY) -> None:
        size = bytes([len(payload)]) if len(payload) < 126 else struct.pack(">BH", 126, len(payload))
        self.writer.write(bytes([0x80 | opcode]) + size + payload)

    async def read_masked(self) -> bytes:
        """Gives the next message after its four bytes of mask."""
        while True:
            first, second = await self.reader.readexactly(2)
            size = second & 0x7F
            if size >= 126:
                size = int.from_bytes(await self.reader.readexactly(2 if size == 126 else 8))
            masked = await self.reader.readexactly(4 + size)
            if first & 0x0F != PING:
                return masked
            self.write(b"", PONG)

    async def read_input(self) -> bytes:
        masked = await self.read_masked()
        return bytes(byte ^ masked[index % 4] for index, byte in enumerate(masked))[5:]


class Nodes:
    def __init__(self, cluster: Cluster, pods: int) -> None:
        self.cluster = cluster
        self.names = [f"simulated-{number}" for number in range(pods // PODS_OF_A_NODE + 1)]
        self.pods: dict[str, tuple[str, str]] = {}  # The uid and the init container, by the pod's name.
        self.workers: dict[str, SimulatedWorker] = {}

    def register(self) -> None:
        real = self.cluster.call("GET", "/api/v1/nodes/first")
        room = {"pods": str(PODS_OF_A_NODE), "cpu": "64", "memory": "256Gi"}
        for name in self.names:
            labels = real["metadata"]["labels"] | {"kubernetes.io/hostname": name, "simulated": "true"}
            status = {"capacity": room, "allocatable": room, "addresses": real["status"]["addresses"]}
            status["daemonEndpoints"] = {"kubeletEndpoint": {"Port": PORT}}
            self.cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "status": status})

    def stay_ready(self) -> None:
        while True:
            now = datetime.now(timezone.utc).isoformat(timespec="seconds")
            status = {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": now}]}
            for name in self.names:
                self.cluster.call("PATCH", f"/api/v1/nodes/{name}/status", {"status": status})
            time.sleep(3)

    def report(self, pod: str, has_worker: bool) -> None:
        def container(name: str, **state: object) -> list[dict[str, Any]]:
            return [{"name": name, "image": IMAGE, "imageID": "sha256:0", "restartCount": 0, "state": state}]

        setup = self.pods[pod][1]
        conditions = ["PodScheduled", "PodReadyToStartContainers"] + ["Initialized", "Ready"] * has_worker
        status: dict[str, Any] = {"conditions": [{"type": each, "status": "True"} for each in conditions]}
        if has_worker:
            status["phase"] = "Running"
            status["initContainerStatuses"] = container(setup, terminated={"exitCode": 0})
            status["containerStatuses"] = container("task", running={})
        else:
            status["initContainerStatuses"] = container(setup, running={})
        self.cluster.call("PATCH", f"{PODS}/{pod}/status", {"status": status})

    def start_pods(self) -> None:
        for pod in self.cluster.changed_pods():
            name = pod["metadata"]["name"]
            if pod["spec"].get("nodeName") in self.names and name not in self.pods:
                self.pods[name] = pod["metadata"]["uid"], pod["spec"]["initContainers"][0]["name"]
                self.report(name, has_worker=False)

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        stream = Stream(reader, writer)
        with suppress(asyncio.IncompleteReadError, OSError):
            path, query = (await stream.accept()).split("?")
            *_, pod, container = path.split("/")
            if container == "task":
                await self.relay(stream, pod)
            else:
                await self.take_upload(stream, pod, int(unquote_plus(query).split("dd bs=")[1].split()[0]))
        writer.close()

    async def take_upload(self, stream: Stream, pod: str, size: int) -> None:
        while size > 0:
            size -= len(await stream.read_masked()) - 5
        await asyncio.to_thread(self.report, pod, has_worker=True)
        stream.write(b'\3{"status": "Success"}')

    async def relay(self, stream: Stream, pod: str) -> None:
        worker = self.workers.setdefault(pod, SimulatedWorker(self.pods[pod][0]))
        stream.write(b"\1" + worker.status())
        while True:
            stream.write(b"\1" + worker.answer(await stream.read_input()))

    async def run(self) -> None:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.cluster.folder / "api.crt", self.cluster.folder / "api.key")
        server = await asyncio.start_server(self.serve, port=PORT, ssl=tls, limit=1 << 20)
        self.register()
        for work in self.stay_ready, self.start_pods:
            threading.Thread(target=work, daemon=True).start()
        await server.serve_forever()


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    asyncio.run(Nodes(Cluster(Path(sys.argv[1])), int(sys.argv[2])).run())
