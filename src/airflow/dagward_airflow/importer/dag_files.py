"""Writes a draft as the text of a DAG file."""

from dataclasses import dataclass

from dagward_airflow.importer.drafts import DagDraft, Keys, Lookups, TaskDraft, first_task
from dagward_airflow.importer.installation import Installation
from dagward_airflow.importer.shell import script_with
from dagward_airflow.importer.templates import date_value, output_of
from dagward_airflow.importer.yaml_text import comment, yaml_lines
from dagward_airflow.names import (
    DATES_TASK,
    EVENTS_GATE,
    FATAL_EXIT,
    RETURN_KEY,
    SCHEDULE_GATE,
    SKIP_EXIT,
    UNSET_VARIABLE,
    short_hash,
)

BASE_FILE = "_airflow.yaml"
RETRY_KEYS = ("retries", "retry_delay", "max_retry_delay")
LONGEST_FILE_STEM = 200
BASH_KEYS = {"skip_exit_codes": SKIP_EXIT, "allow_skip": True, "last_line": RETURN_KEY}


@dataclass
class DagFile:
    name: str
    # Each part's kind, which is "task", "param", "key" or empty, then its name and its text.
    parts: list[tuple[str, str, str]]

    @property
    def text(self) -> str:
        return "".join(text for _, _, text in self.parts)

    def part_at(self, line: int) -> tuple[str, str]:
        for kind, name, text in self.parts:
            if (line := line - text.count("\n")) <= 0:
                return kind, name
        return "", ""


def file_name(dag_id: str) -> str:
    """The daemon passes over a name that starts with `_`."""
    stem = "dag" + dag_id if dag_id.startswith("_") else dag_id
    if stem != dag_id or len(stem.encode()) > LONGEST_FILE_STEM:
        stem = f"{stem.encode()[:LONGEST_FILE_STEM].decode(errors='ignore')}-{short_hash(dag_id)[:8]}"
    return stem + ".yaml"


def failing_keys(reason: str, script: str = "") -> Keys:
    run = f'{script}echo "Error: $REASON"\nexit {FATAL_EXIT}\n'
    return {"run": run, "env": {"REASON": reason.replace("${{", "$ {{")}, "fatal_exit_codes": FATAL_EXIT}


def dates_task(dag: DagDraft) -> TaskDraft | None:
    """A container has no shell of this machine to work out its dates."""
    dates = {name: code for task in dag.tasks.values() if task.native for name, code in task.native.dates.items()}
    lines = (f'echo "{output_of(name)}=${name}" >> "$DAGWARD_OUTPUT"' for name in dates)
    script = script_with([date_value(*date) for date in dates.items()], *lines)
    return first_task(DATES_TASK, "Airflow's dates", {"run": script}) if dates else None


def schedule_gate(dag: DagDraft) -> TaskDraft | None:
    if not dag.schedule.failure:
        return None
    reason = f"this DAG's schedule was not carried over, since {dag.schedule.failure}"
    passes_triggers = """grep -Eq '"trigger":"(manual|dag)"' "$DAGWARD_INPUTS" && exit\n"""
    label = "Fails each run on schedule. Remove it, and the needs of it, once the DAG has the right 'schedule'."
    return first_task(SCHEDULE_GATE, label, {"inputs": True} | failing_keys(reason, passes_triggers))


def bare(keys: Keys) -> Keys:
    """Leaves out what goes without saying."""
    kept = {name: value for name, value in keys.items() if value != [] and (name, value) != ("when", "success")}
    short = ("needs", "skip_exit_codes", "after", "schedule")
    return {
        name: value[0] if name in short and isinstance(value, list) and len(value) == 1 else value
        for name, value in kept.items()
    }


def anchor_text(name: str, about: str, keys: Keys) -> str:
    return f"\n{comment(about)}x-{name}: &{name}\n{yaml_lines(keys, 2)}"


def task_text(task: TaskDraft, anchor: str | None, keys: Keys) -> str:
    why = f", which keeps its Python since {task.why_python}" if task.why_python and not task.fails else ""
    name = yaml_lines({task.id: {}}, 2).removesuffix(" {}\n") + "\n"
    return comment(task.label + why, 2) + name + (f"    <<: *{anchor}\n" if anchor else "") + yaml_lines(keys, 4)


class DagWriter:
    def __init__(self, dag: DagDraft, runner: str, installation: Installation) -> None:
        self.dag = dag
        self.runner = runner
        self.installation = installation
        self.tasks = [*filter(None, (schedule_gate(dag), dates_task(dag))), *dag.tasks.values()]
        self.in_python = [task for task in self.tasks if not task.native and not task.fails]
        self.gates = [task.id for task in self.tasks if task.id in (SCHEDULE_GATE, EVENTS_GATE)]

    def order_of(self, task: TaskDraft) -> Keys:
        needs = task.order["needs"]
        if not needs and "each" not in task.order and task.id not in self.gates:
            needs = self.gates
        return task.order | {"needs": needs + [DATES_TASK] * bool(task.native and task.native.dates)}

    def keys_of(self, task: TaskDraft) -> Keys:
        order, limits = self.order_of(task), task.limits
        if task.fails:
            return order | failing_keys(f"this task was not carried over, since {task.failure}")
        if task.native is None:
            secrets = self.installation.split(task.lookups | self.dag.lookups).secrets
            own = {} if secrets == self.installation.split(self.dag.lookups).secrets else {"secrets": secrets}
            return order | own | limits | task.python
        keys = task.native.keys
        if not keys:
            is_join = order["needs"] and order["when"] in ("success", "no_failure")
            return order if is_join else order | {"run": ["true"]}
        if "dag" in keys or "approval" in keys:
            limits = {name: limits[name] for name in limits.keys() & {"timeout"}}
        # In a container, `user` would name one of the image's.
        left_out = keys.keys() | ({"user"} if "image" in keys else set())
        return order | keys | {name: value for name, value in limits.items() if name not in left_out}

    def python_keys(self) -> Keys:
        words = [self.runner, "./" * self.dag.file.startswith("-") + self.dag.file, self.dag.airflow_id]
        words += ["--from-version=2"] * (self.dag.version == 2)
        keys = {
            "run": words,
            "inputs": True,
            "skip_exit_codes": SKIP_EXIT,
            "allow_skip": True,
            "fatal_exit_codes": FATAL_EXIT,
        }
        return bare(keys | {"secrets": self.installation.split(self.dag.lookups).secrets})

    def variables(self) -> Keys:
        lookups = self.dag.lookups if self.in_python else Lookups()
        for task in self.in_python:
            lookups |= task.lookups
        needs = self.installation.split(lookups)
        variables = {UNSET_VARIABLE: " ".join(needs.unset)} if needs.unset else {}
        if self.dag.schedule.dated_by == "interval_start":
            variables["AIRFLOW_DATED_BY"] = "interval_start"
        return variables | dict.fromkeys(needs.empty, "")

    def head(self) -> Keys:
        dag, schedule = self.dag, self.dag.schedule
        named = {name: dag.keys[name] for name in ("name", "description", "owner", "tags") if name in dag.keys}
        # With no schedule, the DAG would stand still unnoticed.
        timing: Keys = (
            {"schedule": ["@daily"]} if schedule.failure else {"schedule": schedule.rules, "timezone": schedule.zone}
        )
        keys = {"extends": BASE_FILE, "id": dag.id, **named, "start_paused": True, **timing, **dag.keys}
        return bare(keys | ({"env": variables} if (variables := self.variables()) else {}))

    def shared_keys(self, bodies: list[Keys]) -> Keys:
        """The retries go to `defaults` if all tasks that can have any have the same."""
        found = [{name: body[name] for name in RETRY_KEYS if name in body} for body in bodies]
        return found[0] if len(found) > 1 and all(each == found[0] for each in found) else {}

    def write(self) -> DagFile:
        dag = self.dag
        bodies = {task.id: bare(self.keys_of(task)) for task in self.tasks}
        with_limits = [task for task in self.tasks if task.airflow_id and task.limits.keys() <= bodies[task.id].keys()]
        defaults = self.shared_keys([bodies[task.id] for task in with_limits])
        in_bash = [task_id for task_id, body in bodies.items() if BASH_KEYS.items() <= body.items()]
        anchors = {task.id: "python" for task in self.in_python} | dict.fromkeys(in_bash, "bash")
        parts = [("", "", comment(f"Imported from {dag.file}."))]
        parts += [("key", name, yaml_lines({name: value})) for name, value in self.head().items()]
        parts += [("", "", "\nparams:\n")] if dag.params else []
        parts += [("param", name, yaml_lines({name: value}, 2)) for name, value in dag.params.items()]
        parts += [("", "", "\n" + yaml_lines({"defaults": defaults}))] if defaults else []
        if in_bash:
            parts.append(
                ("", "", anchor_text("bash", "These keys make a script end as a BashOperator does.", BASH_KEYS))
            )
        if self.in_python:
            parts.append(("", "", anchor_text("python", "These keys run the task's own operator.", self.python_keys())))
        parts.append(("", "", "\ntasks:\n"))
        for task in self.tasks:
            shared = defaults | (BASH_KEYS if anchors.get(task.id) == "bash" else {})
            own = {name: value for name, value in bodies[task.id].items() if name not in shared}
            parts.append(("task", task.id, task_text(task, anchors.get(task.id), own)))
        return DagFile(file_name(dag.id), parts)
