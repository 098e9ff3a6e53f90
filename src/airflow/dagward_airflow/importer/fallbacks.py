"""A native form may count on something that has turned out otherwise. Its task then keeps its Python."""

from dagward_airflow.importer.dags import CONF_KEYS, DATE_KEYS
from dagward_airflow.importer.drafts import DagDraft, Lookups, Native, TaskDraft
from dagward_airflow.importer.installation import Installation
from dagward_airflow.names import CONF_PARAM, DATE_PARAM, EVENTS_GATE


def add_params_for_trigger(task: TaskDraft, dags: dict[str, DagDraft]) -> None:
    """The runner passes a conf and a logical date as params."""
    if task.call and not task.native and (child := dags.get(task.call.dag)):
        if task.call.conf is None or task.call.conf - child.params.keys():
            child.params[CONF_PARAM] = CONF_KEYS
        if task.call.has_date:
            child.params[DATE_PARAM] = DATE_KEYS


def why_not(
    native: Native, task: TaskDraft, dag: DagDraft, dags: dict[str, DagDraft], installation: Installation
) -> str:
    if native.uses_dates and DATE_PARAM in dag.params:
        return "another DAG may give its run a date"
    if native.uses_params and CONF_PARAM in dag.params:
        return "a run's conf may replace its params"
    if task.order["when"] != "success" and (EVENTS_GATE in dag.tasks or dag.schedule.failure):
        return "it must not start in a run that Airflow would not have started"
    for other in (dag.tasks[task_id] for task_id in sorted(native.reads)):
        if not other.native or "last_line" not in other.native.keys:
            return f"it reads an XCom of {other.id}"
    if len(installation.split(Lookups(variables=native.variables)).secrets) < len(native.variables):
        return "it reads a variable that Airflow's database has no text for"
    if task.call and (dag.params.keys() & dags[task.call.dag].params.keys()) - (task.call.conf or set()):
        return f"a call would pass this DAG's params on to {task.call.dag}"
    return ""


def fall_back(dags: dict[str, DagDraft], installation: Installation) -> None:
    """One task's fall back may bring about another's."""
    tasks = [(task, dag) for dag in dags.values() for task in dag.tasks.values()]
    has_changed = True
    while has_changed:
        has_changed = False
        for task, _ in tasks:
            add_params_for_trigger(task, dags)
        for task, dag in tasks:
            if task.native and (reason := why_not(task.native, task, dag, dags, installation)):
                task.keep_python(reason)
                has_changed = True
