"""A native form may count on something that has turned out otherwise. Its task then keeps its Python."""

import json

from dagward_airflow.importer.dags import CONF_KEYS, DATE_KEYS
from dagward_airflow.importer.drafts import DagDraft, Keys, Lookups, Native, TaskDraft
from dagward_airflow.importer.installation import Installation
from dagward_airflow.names import CONF_PARAM, DATE_PARAM, DATES_TASK, EVENTS_GATE


def add_params_for_trigger(task: TaskDraft, dags: dict[str, DagDraft]) -> None:
    """A conf is passed as params, and so is a logical date where the runner passes one."""
    if task.call and (child := dags.get(task.call.dag)):
        if task.call.conf is None or task.call.conf.keys() - child.params.keys():
            child.params[CONF_PARAM] = CONF_KEYS
        if task.call.has_date and not task.native:
            child.params[DATE_PARAM] = DATE_KEYS


def set_params_of_call(native: Native, conf: Keys, dag: DagDraft, child: DagDraft) -> str:
    """Says what stands in the way, if anything does."""
    params = {name: text for name, text in native.conf_texts.items() if name in child.params}
    if others := {name: value for name, value in conf.items() if name not in child.params}:
        texts = {name: native.conf_texts[name] for name, value in others.items() if isinstance(value, str)}
        params[CONF_PARAM] = json.dumps(others | texts, ensure_ascii=False)
        # A date has nothing that JSON would have to escape.
        if "{{" in params[CONF_PARAM].replace("${{ tasks.%s." % DATES_TASK, ""):
            return f"its conf has a template that is no param of {child.id}"
    # A call passes on each param that both DAGs have, and Airflow passed none.
    for name in sorted(dag.params.keys() & child.params.keys() - params.keys()):
        params[name] = default.get("default") if isinstance(default := child.params[name], dict) else default
        if params[name] is None:
            return f"a call would pass its DAG's param {name} on to {child.id}"
    native.keys |= {"params": params} if params else {}
    return ""


def why_not(
    native: Native, task: TaskDraft, dag: DagDraft, dags: dict[str, DagDraft], installation: Installation
) -> str:
    if native.uses_dates and DATE_PARAM in dag.params:
        return "another DAG may give its run a date"
    if native.has_own_params and CONF_PARAM in dag.params:
        return "a run's conf may replace its params"
    if task.order["when"] != "success" and (EVENTS_GATE in dag.tasks or dag.schedule.failure):
        return "it must not start in a run that Airflow would not have started"
    for other in (dag.tasks[task_id] for task_id in sorted(native.reads)):
        if not other.native or "last_line" not in other.native.keys:
            return f"it reads an XCom of {other.id}"
    if len(installation.split(Lookups(variables=native.lookups.variables)).secrets) < len(native.lookups.variables):
        return "it reads a variable that Airflow's database has no text for"
    return set_params_of_call(native, task.call.conf or {}, dag, dags[task.call.dag]) if task.call else ""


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
