"""Runs Airflow's own example DAGs under `airflow dags test` and under Dagward, and compares the states and the XComs.

A value on which two of Airflow's own runs disagree, such as a time or a temporary path, only has to be there.
"""

import json
import shutil
import signal
import os
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from harness import HERE, Run, Site

sys.path.insert(0, str(HERE.parents[1] / "src/airflow"))
from dagward_airflow.names import output_name, short_hash  # noqa: E402

INSTALLED = next(Path(sys.prefix).glob("lib/python3.*/site-packages/airflow"))
LONGEST_RUN = 240
GOAL = 0.9
# Some examples choose their branch by chance.
SAME_CHOICE = "import random\nrandom.choice = lambda items: items[0]\n"


def set_up(site):
    shutil.copytree(
        INSTALLED / "example_dags", site.source, dirs_exist_ok=True, ignore=shutil.ignore_patterns("standard")
    )
    shutil.copytree(INSTALLED / "providers/standard/example_dags", site.source / "standard", dirs_exist_ok=True)
    own = site.root / "own"
    own.mkdir(exist_ok=True)
    for folder in (site.source, own):
        shutil.copy(HERE / "rules_dags.py", folder)
    site.write("../config/airflow_local_settings.py", SAME_CHOICE, imports="")
    # Airflow reads its examples where they are installed.
    site.env |= {"AIRFLOW__CORE__LOAD_EXAMPLES": "True", "AIRFLOW__CORE__DAGS_FOLDER": str(own)}
    site.env["PATH"] = f"{Path(sys.executable).parent}:{site.env['PATH']}"
    del site.env["PYTHONPATH"]
    if not (site.source.parent / "airflow.db").exists():
        for command in (["db", "migrate"], ["connections", "create-default-connections"], ["dags", "reserialize"]):
            subprocess.run(["airflow", *command], env=site.env, check=True, capture_output=True)


def airflow_run(site, dag, date):
    """Each task's state and XComs, or None if the run does not end well."""
    with tempfile.TemporaryDirectory() as scratch:
        database = shutil.copy(site.source.parent / "airflow.db", scratch)
        env = site.env | {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{database}"}
        command = ["airflow", "dags", "test", dag["id"], date or datetime.now(timezone.utc).isoformat()]
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen(command, env=env, cwd=scratch, start_new_session=True, **quiet)
        with suppress(subprocess.TimeoutExpired):
            process.wait(LONGEST_RUN)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        if process.wait() != 0:
            return None
        with closing(sqlite3.connect(database)) as rows:
            query = "SELECT task_id, map_index, {} FROM {} WHERE dag_id = ?"
            tasks = {
                f"{task} {index}": {"state": state}
                for task, index, state in rows.execute(query.format("state", "task_instance"), [dag["id"]])
            }
            for task, index, key, value in rows.execute(query.format("key, value", "xcom"), [dag["id"]]):
                # Links lead to Airflow's own page.
                if not key.startswith("_link_"):
                    tasks[f"{task} {index}"]["xcom " + key] = json.loads(value) if isinstance(value, str) else value
            return tasks


def reference(site, dag, date, number):
    """Airflow's runs take long, so they are kept for another comparison in the same folder."""
    kept = site.root / f"reference/{dag['id']}.{number}.json"
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(airflow_run(site, dag, date)))
    return json.loads(kept.read_text())


def read_output(run, task, index, outputs, key, is_text):
    text = outputs.get(output_name(key))
    if text is None:
        name = f"xcom-{short_hash(json.dumps([task, index, output_name(key)]))}.json"
        return json.loads(next((run.site.home / "runs").rglob(f"{run.id}*/{name}")).read_text())
    with suppress(ValueError):
        return text if is_text else json.loads(text)
    return text


def dagward_result(run, wanted, links):
    """The run in the form of `airflow_run`."""
    found = {}
    for name, facts in wanted.items():
        task, index = name.rsplit(" ", 1)
        instances = [each for each in run.tasks.values() if each.get("task") == task]
        member = instances[int(index)] if 0 <= int(index) < len(instances) else run.tasks.get(task)
        if member is None:
            found[name] = {"state": "/".join(sorted({each["state"] for each in instances}))}
            continue
        outputs = member["outputs"]
        found[name] = {"state": outputs.get("airflow.state", member["state"])}
        keys = {output_name(fact[5:]): fact[5:] for fact in facts if fact != "state"}
        for output in {name.removesuffix("-file") for name in outputs} - {"airflow.state", "airflow.asset_events"}:
            is_text = output == "return_value" and task in links["text_tasks"]
            key = keys.get(output, output)
            found[name]["xcom " + key] = read_output(run, task, int(index), outputs, key, is_text)
    return found


def unordered(fact, value):
    """A branch lists its tasks in the order of a set."""
    return (
        {name: sorted(ids) for name, ids in value.items()}
        if fact == "xcom skipmixin_key" and isinstance(value, dict)
        else value
    )


def differences(found, wanted, again):
    for name in wanted:
        for fact in sorted(wanted[name].keys() | found[name].keys()):
            mine, first, second = (
                unordered(fact, each.get(name, {}).get(fact, "(none)")) for each in (found, wanted, again)
            )
            if mine != first and (first == second or mine == "(none)"):
                yield f"{name}, {fact}: {mine!r}, where Airflow has {first!r}"


def compare(site, dag, links):
    """Gives a verdict, and the differences."""
    slots = site.json("next", dag["file"], "--after", (datetime.now(timezone.utc) - timedelta(2)).strftime("%F"))
    slot = slots[0] if slots and datetime.fromisoformat(slots[0]) < datetime.now(timezone.utc) else None
    if (wanted := reference(site, dag, slot, 1)) is None:
        return "Airflow cannot run it here", []
    number = site.json("trigger", dag["id"], *(["--slot", slot] if slot else []))["id"]
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(
            [os.environ["TESTED_DAGWARD"], "wait", str(number)],
            env=site.env,
            timeout=3 * LONGEST_RUN,
            capture_output=True,
        )
    site.dagward("cancel", str(number))
    run = Run(site, number)
    found = dagward_result(run, wanted, links["dags"][dag["id"]])
    if left := list(differences(found, wanted, wanted)):
        left = list(differences(found, wanted, reference(site, dag, slot, 2) or wanted))
    return "same" if not left else "GREEN AND DIFFERENT" if run.state == "success" else "different", left


def main(folder, *chosen):
    site = Site(Path(folder))
    set_up(site)
    shutil.rmtree(site.dags, ignore_errors=True)
    site.bring_over()
    links = json.loads((site.dags / "_airflow.json").read_text())
    dags = [dag for dag in site.result["dags"] if "start" not in dag["tasks"] or len(dag["tasks"]) > 1]
    dags = [dag for dag in dags if not chosen or dag["id"] in chosen]
    site.start(workers=6, pools=dict.fromkeys(site.result["pools"], 4))
    verdicts = {}
    try:
        with ThreadPoolExecutor(3) as threads:
            for dag, (verdict, left) in zip(dags, threads.map(lambda dag: compare(site, dag, links), dags)):
                print(f"{verdict:28}{dag['id']}", *left, sep="\n    ", flush=True)
                verdicts[dag["id"]] = verdict
    finally:
        site.stop()
    own = {dag["id"] for dag in dags if dag["source"] == "rules_dags.py"}
    counted = [verdict for dag, verdict in verdicts.items() if dag not in own and not verdict.startswith("Airflow")]
    print(f"{counted.count('same')} of the {len(counted)} examples that Airflow can run here give the same result.")
    is_wrong = "GREEN AND DIFFERENT" in verdicts.values() or any(verdicts[dag] != "same" for dag in own)
    return is_wrong or counted.count("same") < GOAL * len(counted)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
