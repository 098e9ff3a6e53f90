"""Airflow's conditions for starting a task. Dagward's `when` holds some of them, and the runner decides the others."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from dagward_airflow.operators import class_names, is_sensor

RUN, SKIPPED, UPSTREAM_FAILED = "run", "skipped", "upstream_failed"

SAME_AS_WHEN = {"all_success": "success", "none_failed": "no_failure", "one_failed": "failure", "all_done": "always"}
# These let the task start wherever its rule might.
WIDER_WHEN = {"none_failed_min_one_success": "no_failure", "all_failed": "failure"}


def rule_of(task: Any) -> str:
    return str(getattr(task.trigger_rule, "value", task.trigger_rule))


def group_of(task: Any) -> str | None:
    """The id of the mapped task group that the task is in."""
    group = task.get_closest_mapped_task_group()
    return None if group is None else str(group.group_id)


def parents_in_group(task: Any) -> list[str]:
    return sorted(parent.task_id for parent in task.upstream_list if group_of(parent) == group_of(task) is not None)


def is_branch(task: Any) -> bool:
    return "BranchMixIn" in class_names(task)


def can_skip_others(task: Any) -> bool:
    return "SkipMixin" in class_names(task) and not is_sensor(task)


def indirect_setups(task: Any) -> list[str]:
    if task.is_teardown:
        return []
    return sorted({setup.task_id for setup in task.get_upstreams_only_setups()} - task.upstream_task_ids)


def when_of(task: Any) -> str:
    # With `each`, only one need goes by the item, so one item's failure in another would hold up every item.
    if len(parents_in_group(task)) > 1:
        return "always"
    return (SAME_AS_WHEN | WIDER_WHEN).get(rule_of(task), "always")


def choosers_of(task: Any) -> list[str]:
    """The tasks that may skip this one, other than by the skip of one of its parents."""
    choosers = [parent.task_id for parent in task.upstream_list if can_skip_others(parent)]
    if rule_of(task) != "all_success":
        above = task.get_flat_relatives(upstream=True)
        choosers += [other.task_id for other in above if can_skip_others(other) and not is_branch(other)]
    return choosers


def further_condition(task: Any) -> str:
    """Says what decides whether the task runs, if its `when` alone does not."""
    rule = rule_of(task)
    if choosers := choosers_of(task):
        return f"{min(choosers)} may skip it"
    if task.depends_on_past:
        return "it depends on the past"
    if rule != "always" and task.upstream_task_ids:
        if SAME_AS_WHEN.get(rule) != when_of(task) or (rule != "all_success" and indirect_setups(task)):
            return "it is a teardown" if task.is_teardown else f"its trigger rule is {rule}"
    return ""


def verdict_of_rule(rule: str, states: Iterable[str], setup_states: Iterable[str] = ()) -> str:
    """What Airflow does with a task once all its parents have ended in these states."""
    count, setups = Counter(states), Counter(setup_states)
    total, successes, skips = count.total(), count["success"], count["skipped"]
    failures = count["failed"] + count["upstream_failed"]
    # Each rule has a condition for a skip and one for a failure. A failure comes first.
    is_skipped, has_failed = {
        "all_success": (skips > 0, failures > 0),
        "all_failed": (successes + skips > 0, False),
        "one_success": (skips == total, successes == 0 and skips < total),
        "one_failed": (failures == 0, False),
        "one_done": (successes + count["failed"] == 0, False),
        "none_failed": (False, failures > 0),
        "none_failed_min_one_success": (skips == total, failures > 0),
        "none_skipped": (skips > 0, False),
        "all_skipped": (skips < total, False),
        "all_done": (False, False),
        "always": (False, False),
        "all_done_min_one_success": (skips > 0, skips == successes == 0),
        "all_done_setup_success": (
            setups.total() > 0 and setups["success"] == 0,
            setups["success"] == 0 and setups["failed"] + setups["upstream_failed"] > 0,
        ),
    }[rule]
    return RUN if total == 0 else UPSTREAM_FAILED if has_failed else SKIPPED if is_skipped else RUN
