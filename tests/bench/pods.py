"""What tasks cost as pods: beside bare pods on a real node, and by the thousand on simulated nodes."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from cluster import IMAGE, PODS, Cluster, started_cluster
from deployment import Bench, Deployment
from machine import cpu_seconds, descendants, memory_field, wait_until
from report import Figure, paired, span

SHORT = 40
RUNNING = 2000
USER = {"runAsUser": 1000, "runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}


def pod_tasks(count: int, run: str) -> dict[str, str]:
    return {"pods": json.dumps({"tasks": {"work": {"image": IMAGE, "kubernetes": True, "shards": count, "run": run}}})}


def settings(cluster: Cluster, **keys: object) -> dict[str, object]:
    return {"kubeconfig": str(cluster.kubeconfig), "init_image": IMAGE, **keys}


def await_no_pods(cluster: Cluster) -> None:
    wait_until(lambda: not cluster.call("GET", PODS + "?limit=1")["items"], "the pods to go", step=0.5)
    # The kubelet removes the sandboxes only once a minute, which would slow down whichever side's turn it is then.
    sandboxes = cluster.folder / "first/lib/containerd/io.containerd.grpc.v1.cri/sandboxes"
    wait_until(lambda: not any(sandboxes.glob("*")), "the sandboxes to go", patience=180, step=0.5)
    time.sleep(2)


def run_bare_pods(cluster: Cluster) -> float:
    rights = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    container = {"name": "task", "image": IMAGE, "command": ["true"], "securityContext": rights}
    spec = {"restartPolicy": "Never", "securityContext": USER, "containers": [container]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "bare-"}, "spec": spec}
    await_no_pods(cluster)
    began = time.perf_counter()
    cluster.kubectl("create", "--filename", "-", text=json.dumps(pod) * SHORT)
    succeeded = set()
    for changed in cluster.changed_pods():
        if changed["status"]["phase"] == "Failed":
            raise RuntimeError(f"a bare pod has failed: {changed['status']}")
        if changed["status"]["phase"] == "Succeeded":
            succeeded.add(changed["metadata"]["name"])
        if len(succeeded) == SHORT:
            break
    took = time.perf_counter() - began
    cluster.call("DELETE", PODS)
    return took


def short_pods_case(bench: Bench) -> Iterator[Figure]:
    with bench.folder() as folder, started_cluster(folder / "cluster") as cluster:
        with bench.deploy(pod_tasks(SHORT, "true"), kubernetes=settings(cluster)) as dagward:

            def run_tasks() -> float:
                await_no_pods(cluster)
                return dagward.run("pods")

            times = paired(run_tasks, lambda: run_bare_pods(cluster), min(bench.pairs, 3))
    result = f"{span(times.first)} and {span(times.second)}: {times.ratio:.2f} times"
    yield Figure(f"{SHORT} short pod tasks, beside `kubectl create`", result, "2 times", times.ratio <= 2)


def await_live_streams(dagward: Deployment, streams_of_each: int) -> None:
    def all_are_live() -> bool:
        logs = list((dagward.home / "pod-logs").rglob("*.log"))
        return len(logs) == RUNNING and all(log.read_text().count("live") >= streams_of_each for log in logs)

    wait_until(all_are_live, "each pod's stream", patience=1200, step=2)


def running_pods_case(bench: Bench) -> Iterator[Figure]:
    pod = {"spec": {"nodeSelector": {"simulated": "true"}, "securityContext": USER}}
    with bench.folder() as folder, started_cluster(folder / "cluster") as cluster:
        kubernetes = settings(cluster, max_pods=RUNNING, pod=pod)
        script = Path(__file__).with_name("simulated_nodes.py")
        nodes = subprocess.Popen([sys.executable, "-B", script, cluster.folder, str(RUNNING)])
        try:
            with bench.deploy(pod_tasks(RUNNING, "sleep 3000"), kubernetes=kubernetes) as dagward:
                try:
                    yield from measure_running_pods(dagward, cluster)
                finally:
                    # A simulated task cannot be cancelled.
                    dagward.ask("stop")
                    dagward.process.wait()
        finally:
            nodes.kill()
            nodes.wait()


def measure_running_pods(dagward: Deployment, cluster: Cluster) -> Iterator[Figure]:
    def own_processes() -> int:
        return sum(name != "postgres" for name in descendants(dagward.process.pid).values())

    def cpu_used() -> tuple[float, float]:
        return cpu_seconds(dagward.process.pid), cpu_seconds(api_server)

    def cpu_since(before: tuple[float, float]) -> str:
        daemon, server = (now - then for now, then in zip(cpu_used(), before))
        return f"{span(daemon)} of CPU in the daemon and {span(server)} in the API server"

    parts = descendants(int((cluster.folder / "pid").read_text()))
    api_server = next(pid for pid, name in parts.items() if name == "kube-apiserver")
    work = f"{RUNNING:,} running pods"
    processes, began, before = own_processes(), time.perf_counter(), cpu_used()
    dagward.ask("trigger", "pods")
    await_live_streams(dagward, 1)
    yield Figure(f"{work}: starting them", f"{span(time.perf_counter() - began)}, with {cpu_since(before)}")
    before = cpu_used()
    time.sleep(60)
    yield Figure(f"{work}: a minute", cpu_since(before))
    added, peak = own_processes() - processes, dagward.peak_mib()
    yield Figure(f"{work}: processes", f"{added} more", "none for each", added <= 1)
    yield Figure(f"{work}: the API server's memory", f"{memory_field(api_server, 'status', 'VmRSS'):.0f} MiB")

    dagward.ask("stop")
    dagward.process.wait()
    began = time.perf_counter()
    dagward.start()
    await_live_streams(dagward, 2)
    yield Figure(f"{work}: adopting them after a restart", span(time.perf_counter() - began))
    peak = max(peak, dagward.peak_mib())
    yield Figure(f"{work}: the daemon's peak", f"{peak:.0f} MiB", "300 MiB", peak <= 300)
