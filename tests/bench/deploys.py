"""What a shared base and a deploy from git cost among many DAG files."""

import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from deployment import Bench
from report import Figure, paired, span
from scale import collectors
from shapes import write_files

COUNT = 10_000


def on_one_base(dags: Mapping[str, str]) -> dict[str, str]:
    """Returns the same DAGs, with all but the first line of each in a base."""
    own = {name: text.partition("\n")[0] + "\nextends: _base.yaml\n" for name, text in dags.items()}
    return own | {"_base": next(iter(dags.values())).partition("\n")[2]}


def extends_case(bench: Bench) -> Iterator[Figure]:
    plain = collectors(COUNT)
    peaks: dict[bool, float] = {}

    def time_to_load(files: Mapping[str, str]) -> float:
        with bench.deploy({}) as dagward:
            dagward.stop()
            write_files(dagward.dags, files, ".yaml")
            took = dagward.start()
            peaks["_base" in files] = dagward.peak_mib()
            if (loaded := int(dagward.sql("SELECT count(version) FROM dags"))) != COUNT:
                raise RuntimeError(f"it was ready with {loaded} DAGs")
        return took

    times = paired(lambda: time_to_load(on_one_base(plain)), lambda: time_to_load(plain), min(bench.pairs, 5))
    result = f"{times.ratio:.2f} times plain files: {span(times.first)} and {span(times.second)}"
    yield Figure("10,000 files on one base: ready", result, "1.25 times", times.ratio <= 1.25)
    result = f"{peaks[True]:.0f} MiB; plain files take {peaks[False]:.0f}"
    yield Figure("10,000 files on one base: peak memory", result, "200 MiB", peaks[True] < 200)


def commit(repository: Path, files: Mapping[str, str]) -> None:
    write_files(repository, files, ".yaml")
    git = ["git", "-C", str(repository), "-c", "user.name=bench", "-c", "user.email=bench@localhost"]
    for words in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Deploy"]):
        subprocess.run(git + words, check=True)


def commit_case(bench: Bench) -> Iterator[Figure]:
    files = on_one_base(collectors(COUNT))
    with bench.folder() as repository:
        commit(repository, files)
        with bench.deploy({}, git={"url": str(repository), "every": "1h"}) as dagward:
            dagward.ask("reload")
            # The server gives each row the number of the transaction that last wrote it.
            newest = dagward.sql("SELECT max(xmin::text::bigint) FROM dags")
            commit(repository, {"dag7": "owner: edited\n" + files["dag7"]})
            began = time.perf_counter()
            dagward.ask("reload")
            took = time.perf_counter() - began
            if dagward.api("dags/dag7")["owner"] != "edited":
                raise RuntimeError("the commit is not live")
            written = int(dagward.sql(f"SELECT count(*) FROM dags WHERE xmin::text::bigint > {newest}"))
    result = f"{written} DAG is stored anew; it is live {span(took)} after `reload`"
    yield Figure("A commit that changes one of 10,000 files", result, "1 DAG", written == 1)
