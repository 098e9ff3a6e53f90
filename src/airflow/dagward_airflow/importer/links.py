"""Connects the DAGs: which start each other, which wait for each other, and by which form."""

from datetime import datetime, timedelta, timezone

from dagward_airflow.importer.drafts import AssetName, DagDraft, Schedule, TaskDraft, Wait, first_task
from dagward_airflow.importer.program import Program
from dagward_airflow.importer.schedules import MOST_ALTERNATIVES
from dagward_airflow.names import EVENTS_GATE, dagward_id, is_about

SLOTS_COMPARED = 40


def check_schedule(schedule: Schedule, program: Program) -> None:
    """The two may differ on the nights when the clocks change, which is at most two of the samples."""
    try:
        program.slots_of(schedule.rules, schedule.zone, datetime.now(timezone.utc), 1)
        samples = schedule.samples.items()
        if sum(program.slots_of(schedule.rules, schedule.zone, after, 2) != slots for after, slots in samples) > 2:
            schedule.failure = (
                f"Dagward would run {' and '.join(map(repr, schedule.rules))} at other times than Airflow"
            )
    except ValueError as error:
        schedule.failure = f"Dagward does not take its schedule: {error}"


class Linker:
    def __init__(self, dags: dict[str, DagDraft], program: Program) -> None:
        """`dags` has each DAG under its id in Airflow. It gains the DAGs that only start another."""
        self.dags = dags
        self.program = program
        self.waits_for: dict[str, set[str]] = {dag_id: set() for dag_id in dags}

    def leads_to(self, start: str, goal: str) -> bool:
        seen, left = {start}, [start]
        while left:
            left += (found := self.waits_for[left.pop()] - seen)
            seen |= found
        return goal in seen

    def add_after(self, dag: DagDraft, upstreams: list[str]) -> None:
        dag.keys["after"] = sorted({*dag.keys.get("after", ()), *map(dagward_id, upstreams)})
        self.waits_for[dag.airflow_id].update(upstreams)

    def producers_of(self, wanted: AssetName) -> list[tuple[DagDraft, TaskDraft]]:
        return [
            (dag, dag.tasks[producer["id"]])
            for dag in self.dags.values()
            for producer in dag.producers
            if wanted["alias"] in producer["aliases"] or any(is_about(asset, **wanted) for asset in producer["assets"])
        ]

    def upstream_sets(self, dag: DagDraft) -> list[list[str]]:
        """The DAG starts once all DAGs of any one of these lists have succeeded."""
        sets: set[frozenset[str]] = set()
        for assets in dag.schedule.assets:
            choices = {frozenset[str]()}
            for asset in assets:
                makers = {
                    maker.airflow_id
                    for maker, _ in self.producers_of(asset)
                    if not self.leads_to(maker.airflow_id, dag.airflow_id)
                }
                choices = {choice | {maker} for choice in choices for maker in makers}
                if len(choices) > MOST_ALTERNATIVES:
                    dag.schedule.failure = f"over {MOST_ALTERNATIVES} sets of DAGs can update its assets"
                    return []
                name = asset["name"] or asset["uri"] or asset["alias"]
                note = f"No DAG upstream updates the asset `{name}`, so that starts no run."
                dag.notes += [note] if not makers and note not in dag.notes else []
            sets |= choices
        return sorted(sorted(each) for each in sets if not any(other < each for other in sets))

    def link_assets(self, dag: DagDraft) -> None:
        sets = self.upstream_sets(dag)
        if not sets and not dag.schedule.rules:
            dag.schedule.failure = (
                dag.schedule.failure or "it runs when an asset is updated, and no DAG upstream does that"
            )
        if not sets or dag.schedule.failure:
            return
        if len(sets) == 1 and not dag.schedule.rules:
            self.add_after(dag, sets[0])
            dag.keys["cumulative"] = True
        else:
            for upstreams in sets:
                self.add_starter(dag, upstreams)
        makers = (task for assets in dag.schedule.assets for asset in assets for _, task in self.producers_of(asset))
        if any(task.may_skip for task in makers):
            label = "Skips the run if the tasks upstream were skipped, and so have not updated its assets"
            dag.tasks = {EVENTS_GATE: first_task(EVENTS_GATE, label), **dag.tasks}

    def add_starter(self, dag: DagDraft, upstreams: list[str]) -> None:
        """`after` means all of its DAGs, so each further way to start a DAG is a small DAG that calls it."""
        name = dagward_id(f"{dag.id}-after-{'-'.join(upstreams)}")
        keys = {name: dag.keys[name] for name in ("owner", "tags") if name in dag.keys} | {"cumulative": True}
        call = first_task("start", f"Starts {dag.id}", {"dag": dag.id})
        self.dags[name] = DagDraft(
            name, name, dag.file, dag.version, keys, {}, Schedule(), {"start": call}, starts=dag.airflow_id
        )
        self.waits_for[name] = {dag.airflow_id}
        self.add_after(self.dags[name], upstreams)
        dag.notes.append(f"The DAG `{name}` starts it for its assets. Resume and pause the two together.")

    def why_no_call(self, dag: DagDraft, child: DagDraft | None) -> str:
        if child is None:
            return "the DAG that it starts is not in this folder"
        if self.leads_to(child.airflow_id, dag.airflow_id):
            return f"{child.id} leads back to this DAG"
        if child.schedule.rules or child.schedule.assets or child.schedule.failure:
            return f"{child.id} has dates of its own"
        return ""

    def link_call(self, dag: DagDraft, task: TaskDraft) -> None:
        child = self.dags.get(task.call.dag) if task.call else None
        if task.native and not (reason := self.why_no_call(dag, child)) and child:
            self.waits_for[dag.airflow_id].add(child.airflow_id)
        elif task.native:
            task.keep_python(reason)

    def logical_dates(self, schedule: Schedule, after: datetime, count: int) -> dict[datetime, datetime]:
        """Each slot's logical date."""
        slots = self.program.slots_of(schedule.rules, schedule.zone, after, count + 1)
        return dict(zip(slots[1:], slots if schedule.dated_by == "interval_start" else slots[1:]))

    def is_same_wait(self, own: Schedule, other: Schedule, wait: Wait) -> bool:
        """Whether `after` waits for just the run that the sensor looks for."""
        start = datetime(2025, 1, 1, tzinfo=timezone.utc)
        mine = self.logical_dates(own, start, SLOTS_COMPARED)
        theirs = self.logical_dates(other, start - timedelta(days=2), 10 * SLOTS_COMPARED)
        for earlier, slot in zip(mine, list(mine)[1:]):
            passed = [each for each in theirs if each <= slot]
            is_only_one = len(passed) > 1 and passed[-2] <= earlier
            if len(passed) > 1 and (not is_only_one or theirs[passed[-1]] != mine[slot] - wait.delta):
                return False
        return bool(mine and theirs) and list(theirs)[1] <= max(mine) <= max(theirs)

    def why_no_after(self, dag: DagDraft, wait: Wait) -> str:
        other = self.dags.get(wait.dag)
        if other is None or self.leads_to(wait.dag, dag.airflow_id):
            return f"{wait.dag} is not in this folder, or waits for this DAG"
        if any(task not in other.tasks or other.tasks[task].may_skip for task in wait.tasks):
            return f"a run of {other.id} may succeed without the task that it waits for"
        schedules = (dag.schedule, other.schedule)
        if not all(each.rules and each.dated_by and not each.failure and not each.assets for each in schedules):
            return "the two DAGs do not both run by the clock alone"
        if not self.is_same_wait(*schedules, wait):
            return f"it waits for another run of {other.id} than 'after' would"
        return ""

    def link_wait(self, dag: DagDraft, task: TaskDraft, wait: Wait) -> None:
        if reason := self.why_no_after(dag, wait):
            task.keep_python(reason)
        else:
            self.add_after(dag, [wait.dag])

    def link(self) -> None:
        dags = list(self.dags.values())
        for dag in dags:
            check_schedule(dag.schedule, self.program)
        for dag in dags:
            if dag.schedule.assets:
                self.link_assets(dag)
        for dag in dags:
            for task in dag.tasks.values():
                if task.native and task.native.wait:
                    self.link_wait(dag, task, task.native.wait)
                elif task.call:
                    self.link_call(dag, task)
