"""Decides whether Airflow would have started the task, from the tasks upstream of it."""

from dataclasses import dataclass
from typing import Any

from airflow.sdk.execution_time.comms import GetXCom

from dagward_airflow import conditions
from dagward_airflow.conditions import RUN, SKIPPED, UPSTREAM_FAILED
from dagward_airflow.names import EVENTS_GATE, RETURN_KEY, SCHEDULE_GATE, SKIP_KEY, dagward_id
from dagward_airflow.operators import why_it_cannot_run
from dagward_airflow.runner import daemon
from dagward_airflow.runner.answers import Answers
from dagward_airflow.runner.attempt import Attempt
from dagward_airflow.runner.failure import CannotRun
from dagward_airflow.runner.history import task_state


@dataclass(frozen=True)
class Verdict:
    state: str
    reason: str = ""


def check_same_graph(dag: Any, task: Any, answers: Answers) -> None:
    """A task or an edge that was added to the Python after the import would be left out of a green run."""
    attempt = answers.attempt
    known = {attempt.task, *attempt.upstream, *attempt.other_tasks}
    advice = "import the folder again, or make the same change in the DAG file"
    for task_id in dag.task_ids:
        if dagward_id(task_id) not in known:
            raise CannotRun(f"{dag.relative_fileloc} has the task {task_id}, and the DAG file does not; {advice}")
    for parent in sorted(task.upstream_task_ids) if task and conditions.rule_of(task) != "always" else ():
        if dagward_id(parent) not in attempt.upstream:
            raise CannotRun(f"in {dag.relative_fileloc} it comes after {parent}, and in the DAG file not; {advice}")


def check_choice_is_followed(task: Any, attempt: Attempt) -> None:
    """A task that has been rewritten as a plain command would run whatever this one decides."""
    for later in task.get_flat_relatives(upstream=False) if conditions.can_skip_others(task) else ():
        follows = dagward_id(later.task_id) in attempt.tasks_with_inputs or why_it_cannot_run(later)
        if not follows and task.task_id in conditions.choosers_of(later):
            raise CannotRun(f"{later.task_id} would run even if this task skipped it; start its script with --decide")


def closed_gate(attempt: Attempt) -> str | None:
    """The task that has found that Airflow would not have started this run."""
    gates = (gate for gate in (SCHEDULE_GATE, EVENTS_GATE) if gate in attempt.upstream)
    return next((gate for gate in gates if attempt.upstream[gate]["state"] != "success"), None)


class StartCheck:
    def __init__(self, task: Any, run: Any, answers: Answers) -> None:
        self.task = task
        self.run = run
        self.answers = answers
        self.attempt = answers.attempt

    def index_in(self, other: Any) -> int:
        """Within a mapped group, only the same item of another task counts."""
        shares_group = conditions.group_of(other) == conditions.group_of(self.task) is not None
        return self.attempt.instance if shares_group else -1

    def states_of(self, others: list[Any]) -> list[str]:
        states: list[str] = []
        for other in others:
            members = daemon.members(self.attempt.upstream[dagward_id(other.task_id)])
            index = self.index_in(other)
            states += map(task_state, members[index : index + 1] if 0 <= index < len(members) else members)
        return states

    def pull(self, other: Any, key: str) -> Any:
        request = GetXCom(key=key, dag_id=other.dag_id, run_id=self.run.run_id, task_id=other.task_id)
        return self.answers.xcoms.pull(request).get(self.index_in(other))

    def chosen_by(self, branch: Any) -> set[str]:
        """A branch that has been rewritten as a command reports the ids that it chooses as its return value."""
        choice = self.pull(branch, RETURN_KEY)
        if choice is None:
            raise CannotRun(f"the branch {branch.task_id} has succeeded without choosing a task; retry --from it")
        chosen = {choice} if isinstance(choice, str) else set(choice)
        if unknown := chosen - set(branch.dag.task_ids):
            raise CannotRun(f"the branch {branch.task_id} has chosen {min(unknown)!r}, which is no task")
        return chosen.union(*(branch.dag.get_task(each).get_flat_relative_ids(upstream=False) for each in chosen))

    def is_skipped_by(self, other: Any) -> bool:
        if not conditions.can_skip_others(other) or self.states_of([other]) != ["success"]:
            return False
        decision = self.pull(other, SKIP_KEY) or {}
        if conditions.is_branch(other) and other.task_id in self.task.upstream_task_ids and not other.is_mapped:
            return self.task.task_id not in (decision["followed"] if "followed" in decision else self.chosen_by(other))
        return self.task.task_id in decision.get("skipped", ())

    def check_past(self) -> None:
        """Airflow would wait. A failure is heard, and a retry goes on once the earlier run has been mended."""
        if not self.task.depends_on_past or not (run := self.answers.history.earlier_run()):
            return
        wanted = [self.task.task_id, *(self.task.downstream_task_ids if self.task.wait_for_downstream else ())]
        tasks = daemon.tasks_of(run["id"])
        for task in (tasks[task_id] for task_id in map(dagward_id, wanted) if task_id in tasks):
            for member in daemon.members(task):
                if member["state"] not in ("success", "skipped"):
                    raise CannotRun(
                        f"it depends on the past, and {member['id']} is {member['state']} in run {run['id']}"
                    )

    def is_out_of_season(self) -> bool:
        start, end, date = self.task.start_date, self.task.end_date, self.run.logical_date
        return self.attempt.trigger == "schedule" and bool((start and date < start) or (end and date > end))

    def verdict(self) -> Verdict:
        task = self.task
        if self.attempt.is_stopping and not task.is_teardown:
            return Verdict(SKIPPED, "the run is being stopped")
        if self.is_out_of_season():
            return Verdict(SKIPPED, "the run's date is outside its start_date and end_date")
        above = [
            other
            for other in task.get_flat_relatives(upstream=True)
            if dagward_id(other.task_id) in self.attempt.upstream
        ]
        if chooser := next((other for other in above if self.is_skipped_by(other)), None):
            return Verdict(SKIPPED, f"{chooser.task_id} has not chosen it")
        setups = [other for other in above if other.task_id in conditions.indirect_setups(task)]
        if (state := conditions.verdict_of_rule("all_success", self.states_of(setups))) != RUN:
            return Verdict(state, "its setup has not succeeded")
        parents = [other for other in above if other.task_id in task.upstream_task_ids]
        rule = conditions.rule_of(task)
        setup_states = self.states_of([parent for parent in parents if parent.is_setup])
        state = conditions.verdict_of_rule(rule, self.states_of(parents), setup_states)
        if state == UPSTREAM_FAILED and self.attempt.is_stopping:
            state = SKIPPED
        if state != RUN:
            return Verdict(state, f"the tasks before it do not meet its trigger rule {rule}")
        self.check_past()
        return Verdict(RUN)
