"""DAGs that put each trigger rule below each mix of ends, to be compared with Airflow beside its own examples."""

import itertools

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG
from airflow.task.trigger_rule import TriggerRule

ENDS = {"success": "true", "failed": "exit 1", "skipped": "exit 99"}

for rule in sorted(set(TriggerRule) - {TriggerRule.ALL_DONE_SETUP_SUCCESS}):
    with DAG(f"rule_{rule.value}"):
        parents = {end: BashOperator(task_id=end, bash_command=command) for end, command in ENDS.items()}
        parents["upstream_failed"] = parents["failed"] >> BashOperator(task_id="upstream_failed", bash_command="true")
        # Airflow judges a run by its last tasks.
        last = EmptyOperator(task_id="last", trigger_rule="all_done")
        last << list(parents.values())
        for mix in [*itertools.combinations(parents, 1), *itertools.combinations(parents, 2)]:
            # For this one, Airflow's answer depends on which parent it hears of first.
            if rule == TriggerRule.ALL_SUCCESS and mix == ("skipped", "upstream_failed"):
                continue
            below = BashOperator(task_id="after_" + "_and_".join(mix), bash_command="true", trigger_rule=rule)
            [parents[end] for end in mix] >> below >> last
