"""Turns a timetable into the rules of a `schedule`, or into the assets that start a run."""

import itertools
from datetime import datetime, timedelta, timezone
from typing import Any

import pendulum
from airflow.sdk.definitions.asset import AssetAlias, AssetAll, AssetAny

from dagward_airflow.importer.drafts import AssetName, Schedule
from dagward_airflow.importer.units import duration

CRON = ("CronTriggerTimetable", "CronDataIntervalTimetable", "MultipleCronTriggerTimetable")
DELTA = ("DeltaTriggerTimetable", "DeltaDataIntervalTimetable")
MOST_ALTERNATIVES = 16
# These moments fall on all weekdays, hours and parts of a month, over a year.
SAMPLED = [datetime(2025, 1, 1, 0, 7, tzinfo=timezone.utc) + step * timedelta(hours=247) for step in range(36)]
HOUR, DAY, WEEK = 3600, 86_400, 604_800


def alternatives(condition: Any) -> list[list[AssetName]]:
    """It gives up just past the limit, since `&` multiplies the alternatives."""
    if isinstance(condition, AssetAny):
        return [each for part in condition.objects for each in alternatives(part)][: MOST_ALTERNATIVES + 1]
    if isinstance(condition, AssetAll):
        products = itertools.product(*map(alternatives, condition.objects))
        return [sum(each, []) for each in itertools.islice(products, MOST_ALTERNATIVES + 1)]
    if isinstance(condition, AssetAlias):
        return [[{"name": None, "uri": None, "alias": condition.name}]]
    return [[{"name": getattr(condition, "name", None), "uri": getattr(condition, "uri", None), "alias": None}]]


def zone_name(zone: Any) -> str:
    """Names such as Etc/GMT-9 have the opposite sign."""
    offset = int(pendulum.now(zone).offset or 0)
    return (
        str(zone.name)
        if not isinstance(zone, pendulum.FixedTimezone) or offset % HOUR
        else f"Etc/GMT{-offset // HOUR:+}"
    )


def logical_bound(timetable: Any, earlier: Any, slot: Any) -> str | None:
    interval = timetable.infer_manual_data_interval(run_after=slot)
    return {(slot, slot): "interval_end", (earlier, slot): "interval_start"}.get((interval.start, interval.end))


def cron_schedule(timetable: Any) -> Schedule:
    crons = getattr(timetable, "_timetables", [timetable])

    def next_slot(after: Any) -> Any:
        return min(cron._get_next(pendulum.instance(after)) for cron in crons)

    samples = {moment: [first := next_slot(moment), next_slot(first)] for moment in SAMPLED}
    return Schedule(
        rules=[cron._expression for cron in crons],
        zone=zone_name(crons[0]._timezone),
        dated_by=logical_bound(timetable, *samples[SAMPLED[0]]),
        samples={
            moment: [datetime.fromtimestamp(slot.timestamp(), timezone.utc) for slot in slots]
            for moment, slots in samples.items()
        },
    )


def delta_schedule(timetable: Any, start: Any, notes: list[str]) -> Schedule:
    """With `catchup`, Airflow counts from the start date. `every` counts from midnight UTC of 1970."""
    if not isinstance(timetable._delta, timedelta):
        return Schedule(failure="its schedule counts months; write it as a cron rule")
    seconds, slot = timetable._delta.total_seconds(), pendulum.instance(SAMPLED[0])
    schedule = Schedule(
        [f"every {duration(seconds)}"], dated_by=logical_bound(timetable, slot - timetable._delta, slot)
    )
    if start and start.timestamp() % seconds == 0:
        return schedule
    if start and start.timestamp() % 60 == 0 and seconds in (HOUR, DAY, WEEK):
        at = start.astimezone(timezone.utc)
        schedule.rules = [
            f"{at.minute} {'*' if seconds == HOUR else at.hour} * * {at.isoweekday() % 7 if seconds == WEEK else '*'}"
        ]
    else:
        notes.append(
            f"Its slots are the multiples of {duration(seconds)} since 1970 in UTC. Airflow's may have had other times."
        )
    return schedule


def schedule_of(dag: Any, version: int, notes: list[str]) -> Schedule:
    timetable = dag.timetable
    has_assets = type(timetable).__name__ in ("AssetTriggeredTimetable", "AssetOrTimeSchedule")
    timed = getattr(timetable, "timetable", timetable) if has_assets else timetable
    kind = type(timed).__name__ if type(timed).__module__.startswith("airflow.timetables.") else ""
    if kind in CRON:
        schedule = cron_schedule(timed)
    elif kind in DELTA:
        starts = [task.start_date for task in dag.tasks if task.start_date]
        schedule = delta_schedule(timed, min(starts) if dag.catchup and starts else None, notes)
    elif kind in ("NullTimetable", "OnceTimetable", "AssetTriggeredTimetable"):
        schedule = Schedule(zone=zone_name(dag.timezone))
        notes += ["It ran once in Airflow. Here it runs only when it is triggered."] if kind == "OnceTimetable" else []
    else:
        schedule = Schedule(dated_by=None, failure=f"its timetable {type(timed).__name__} has no form as a 'schedule'")
    if has_assets:
        schedule.assets = alternatives(timetable.asset_condition)
        # In Airflow 2, such a run had the span of the runs before it, and its logical date was neither end of that.
        schedule.dated_by = None if version == 2 else schedule.dated_by
        if len(schedule.assets) > MOST_ALTERNATIVES:
            schedule.assets, schedule.failure = [], f"over {MOST_ALTERNATIVES} sets of assets can start it"
        for _, asset in timetable.asset_condition.iter_assets():
            if asset.watchers:
                schedule.failure = f"a watcher updates its asset {asset.name}; for new files, use 'watch'"
    return schedule
