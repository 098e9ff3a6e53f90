"""What the import has made of a DAG. These are plain values, since each file is loaded in a process of its own."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

Keys = dict[str, Any]
# It has a name, a URI or an alias, and None for the others.
AssetName = dict[str, str | None]


class NeedsPython(Exception):
    """The task has no native form. The text says why, as in "it has callbacks"."""


@dataclass
class Lookups:
    """The connections and variables that a task reads."""

    connections: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    environment: set[str] = field(default_factory=set)  # The variables of Airflow's own environment.

    def __or__(self, other: "Lookups") -> "Lookups":
        return Lookups(
            self.connections | other.connections, self.variables | other.variables, self.environment | other.environment
        )


@dataclass
class Call:
    """What a TriggerDagRunOperator starts."""

    dag: str
    conf: Keys | None  # It is None if only a run can tell.
    has_date: bool


@dataclass
class Wait:
    """What an ExternalTaskSensor waits for."""

    dag: str
    tasks: list[str]
    delta: timedelta


@dataclass
class Native:
    """A task's form that runs without Airflow."""

    keys: Keys
    remark: str = ""
    lookups: Lookups = field(default_factory=Lookups)  # It gets these as secrets.
    dates: dict[str, str] = field(default_factory=dict)  # The outputs of the dates' task, and the code for each.
    reads: set[str] = field(default_factory=set)  # The tasks whose last line it takes.
    uses_dates: bool = False
    has_own_params: bool = False  # Whether it has the values of params that only the task declares.
    lacks_xcom: bool = False  # Whether the operator would have pushed an XCom that this form does not report.
    conf_texts: dict[str, str] = field(default_factory=dict)  # For a call, its conf as params.
    wait: Wait | None = None


@dataclass
class TaskDraft:
    id: str
    airflow_id: str
    label: str  # Its operator, and its display name if it has one.
    order: Keys  # `needs`, `when` and the keys of a fan-out.
    limits: Keys  # Retries, pools and the like.
    python: Keys  # What its form with the runner has besides.
    lookups: Lookups = field(default_factory=Lookups)
    native: Native | None = None
    why_python: str = ""
    failure: str = ""  # Why it cannot run with the runner either.
    may_skip: bool = False
    is_text: bool = False
    call: Call | None = None

    def keep_python(self, why: str) -> None:
        if self.native:
            self.native, self.why_python = None, why

    @property
    def fails(self) -> bool:
        return self.native is None and bool(self.failure)


def first_task(task_id: str, label: str, keys: Keys | None = None) -> TaskDraft:
    """A task that the import adds, and that needs no other. Without keys, the runner does its work."""
    return TaskDraft(
        task_id, "", label, {"needs": [], "when": "success"}, {}, {}, native=Native(keys) if keys else None
    )


@dataclass
class Schedule:
    rules: list[str] = field(default_factory=list)
    zone: str = "UTC"
    # Which end of a run's interval is its logical date, if either is.
    dated_by: str | None = "interval_end"
    # Airflow's slots after some moments, to hold the rules against.
    samples: dict[datetime, list[datetime]] = field(default_factory=dict)
    # A run starts once all assets of any one of these lists have been updated.
    assets: list[list[AssetName]] = field(default_factory=list)
    failure: str = ""


@dataclass
class DagDraft:
    id: str
    airflow_id: str
    file: str
    version: int
    keys: Keys
    params: Keys
    schedule: Schedule
    tasks: dict[str, TaskDraft]
    lookups: Lookups = field(default_factory=Lookups)  # Those that its file makes as it loads.
    groups: dict[str, list[str]] = field(default_factory=dict)
    producers: list[dict[str, Any]] = field(default_factory=list)
    pools: dict[str, int] = field(default_factory=dict)  # Those that stand in for the limits of single tasks.
    notes: list[str] = field(default_factory=list)
    starts: str = ""  # For a DAG that only starts another, that one's id in Airflow.


@dataclass
class LoadedFile:
    file: str
    dags: list[DagDraft] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    has_hung: bool = False
