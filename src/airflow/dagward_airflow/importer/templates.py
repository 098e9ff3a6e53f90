"""Turns a Jinja template into text and variables, if it has only expressions that a variable can stand for."""

import re
import shlex
from dataclasses import dataclass
from typing import Any

import jinja2
from jinja2 import nodes

from dagward_airflow.importer.drafts import Native, NeedsPython, Schedule
from dagward_airflow.importer.source import Source
from dagward_airflow.names import DATES_TASK, RETURN_KEY, dagward_id, short_hash, variable_secret
from dagward_airflow.params import is_optional

# Airflow's dates, and the variables that _airflow.sh has for them.
DATES = {
    "ds": "AIRFLOW_DS",
    "ds_nodash": "AIRFLOW_DS_NODASH",
    "ts": "AIRFLOW_TS",
    "ts_nodash": "AIRFLOW_TS_NODASH",
    "logical_date.isoformat()": "AIRFLOW_TS",
    "logical_date|ds": "AIRFLOW_DS",
    "logical_date|ds_nodash": "AIRFLOW_DS_NODASH",
    "logical_date|ts": "AIRFLOW_TS",
    "logical_date": "AIRFLOW_LOGICAL_DATE",
    "data_interval_end|ds": "AIRFLOW_END_DS",
    "data_interval_end|ts": "AIRFLOW_END_TS",
    "data_interval_end.isoformat()": "AIRFLOW_END_TS",
    "data_interval_end": "AIRFLOW_END_DATE",
}
OLD_NAMES = {
    "execution_date": "logical_date",
    "next_execution_date": "data_interval_end",
    "next_ds": "data_interval_end|ds",
    "yesterday_ds": "macros.ds_add(ds,-1)",
    "tomorrow_ds": "macros.ds_add(ds,1)",
}
# The parts of a param's schema that the DAG file has too, or that only Airflow's page uses.
CHECKED_OR_SHOWN = {"type", "enum", "title", "description_md", "section", "examples", "values_display"}
PLAIN_WORDS = re.compile(r"[\w%+,./:=@ -]*")


@dataclass(frozen=True)
class Value:
    variable: str
    reference: str = ""  # What stands for it where no shell runs. A secret has none.
    code: str = ""  # The line that sets the variable, if neither Dagward nor _airflow.sh does.
    is_date: bool = False
    is_one_word: bool = False


Parts = list[str | Value]


def spelling(node: Any) -> str:
    """One text for all the ways in which an expression can be written."""
    match node:
        case nodes.Name():
            return str(node.name)
        case nodes.Const():
            return repr(node.value)
        case nodes.Neg():
            return "-" + spelling(node.node)
        case nodes.Getattr():
            return f"{spelling(node.node)}.{node.attr}"
        case nodes.Getitem(arg=nodes.Const(value=str())):
            return f"{spelling(node.node)}.{node.arg.value}"
        case nodes.Filter(args=[], kwargs=[]):
            return f"{spelling(node.node)}|{node.name}"
        case nodes.Call(dyn_args=None, dyn_kwargs=None):
            arguments = [*map(spelling, node.args), *(f"{each.key}={spelling(each.value)}" for each in node.kwargs)]
            return f"{spelling(node.node)}({','.join(arguments)})"
    raise NeedsPython("its template has an expression that no variable stands for")


def date_value(variable: str, code: str = "") -> Value:
    reference = "${{ tasks.%s.%s }}" % (DATES_TASK, output_of(variable))
    return Value(variable, reference, code, is_date=True, is_one_word=not variable.endswith("_DATE"))


def output_of(variable: str) -> str:
    return variable.removeprefix("AIRFLOW_").lower()


class Translator:
    """It notes in `native` what the task must be given for its values."""

    def __init__(self, task: Any, source: Source, schedule: Schedule, params: dict[str, Any], version: int) -> None:
        self.task = task
        self.source = source
        self.schedule = schedule
        self.params = params
        self.version = version
        self.native = Native({})

    def fixed(self, value: Any) -> Any:
        if not self.source.is_fixed(value):
            raise NeedsPython("its arguments may change each time that its file is loaded")
        return value

    def parts(self, text: Any, is_fixed: bool = False) -> Parts:
        if type(text) is not str:
            raise NeedsPython("one of its arguments is no text")
        dag = self.task.dag
        try:
            body = dag.get_template_env().parse(text if is_fixed else self.fixed(text)).body
        except jinja2.TemplateError:
            raise NeedsPython("its template has a mistake") from None
        if not all(isinstance(each, nodes.Output) for each in body):
            raise NeedsPython("its template has statements")
        pieces = [node for each in body for node in each.nodes]
        if dag.render_template_as_native_obj and not all(isinstance(node, nodes.TemplateData) for node in pieces):
            raise NeedsPython("its templates give objects")
        return [node.data if isinstance(node, nodes.TemplateData) else self.value(spelling(node)) for node in pieces]

    def value(self, text: str) -> str | Value:
        dag = self.task.dag
        own_names = {*(dag.user_defined_macros or ()), *(dag.user_defined_filters or ())}
        if own_names & set(re.findall(r"\w+", text)):
            raise NeedsPython("its template has a macro of the DAG's own")
        names = {"dag.dag_id": dag.dag_id, "task.task_id": self.task.task_id, "ti.task_id": self.task.task_id}
        if text in names:
            return str(names[text])
        if found := re.fullmatch(r"params\.(\w+)", text):
            return self.param(found[1])
        if found := re.fullmatch(r"var\.value\.(?:([\w-]+)|get\('([\w.-]+)'\))", text):
            self.native.lookups.variables.add(found[1] or found[2])
            return Value(variable_secret(found[1] or found[2]))
        if found := re.fullmatch(r"(?:ti|task_instance)\.xcom_pull\((?:task_ids=)?'([\w.-]+)'\)", text):
            return self.last_line_of(found[1])
        if (date := self.date(text)) and self.schedule.dated_by:
            self.native.uses_dates = True
            return date
        raise NeedsPython(f"its template has {text}")

    def date(self, text: str) -> Value | None:
        if self.version == 2:
            text = re.sub(r"^\w+", lambda name: OLD_NAMES.get(name[0], name[0]), text)
        text = re.sub(r"^data_interval_start\b", "logical_date", text)
        if text in DATES:
            return date_value(DATES[text])
        if found := re.fullmatch(r"macros\.ds_add\(ds,(-?\d{1,4})\)", text):
            days = int(found[1])
            name = f"AIRFLOW_DS_{'MINUS' if days < 0 else 'PLUS'}_{abs(days)}"
            return date_value(name, f'{name}=$(date -ud "$AIRFLOW_DS {days:+} days" +%F) || exit')
        if found := re.fullmatch(r"(logical_date|data_interval_end)\.strftime\('((?:%[YmdHMSF]|[\w/:.=-])+)'\)", text):
            name = f"AIRFLOW_{re.sub('[^A-Z]', '', found[2].upper())}_{short_hash(text)[:4].upper()}"
            time = DATES[found[1] + "|ts"]
            return date_value(name, f'{name}=$(date -ud "${time}" {shlex.quote("+" + found[2])}) || exit')
        return None

    def param(self, name: str) -> str | Value:
        if name not in self.task.params:
            raise NeedsPython(f"its template has the param {name}, which only a trigger can give")
        param = self.task.params.get_param(name)
        value = param.value if param.has_value else None if is_optional(param) else ""
        if type(value) not in (str, int):
            raise NeedsPython(f"its template has the param {name}, which is no text")
        if rules := param.schema.keys() - CHECKED_OR_SHOWN:
            raise NeedsPython(f"only Airflow checks the {min(rules)} of its param {name}")
        if name not in self.task.dag.params:
            self.native.has_own_params = True
            return str(self.fixed(value))
        shared = self.task.dag.params.get_param(name)
        if name not in self.params or (param.has_value and shared.value != value):
            raise NeedsPython(f"its param {name} is not the same as that of the DAG file")
        # Airflow pasted the value into the command, where quotes and the like were code.
        if not PLAIN_WORDS.fullmatch(str(value)):
            raise NeedsPython(f"a shell may read its param {name} as code")
        return Value("PARAM_" + name.upper(), "${{ params.%s }}" % name, is_one_word=" " not in str(value))

    def last_line_of(self, task_id: str) -> Value:
        is_certain = self.task.trigger_rule == "all_success" and task_id in self.task.upstream_task_ids
        if not is_certain:
            raise NeedsPython(f"it reads an XCom of {task_id}, which may have none")
        self.native.reads.add(dagward_id(task_id))
        variable = re.sub("[^A-Z0-9]", "_", "XCOM_" + task_id.upper())
        reference = "${{ tasks.%s.%s }}" % (dagward_id(task_id), RETURN_KEY)
        if self.native.keys.setdefault("env", {}).setdefault(variable, reference) != reference:
            raise NeedsPython("it reads the XComs of two tasks with nearly the same name")
        return Value(variable, reference)

    def with_references(self, parts: Parts) -> str:
        """The text for a place where no shell runs."""
        for part in parts:
            if isinstance(part, str) and "${{" in part:
                raise NeedsPython("its text would be taken for a reference")
            if isinstance(part, Value) and not part.reference:
                raise NeedsPython("it has one of Airflow's variables inside an argument")
            if isinstance(part, Value) and part.is_date:
                self.native.dates[part.variable] = part.code
        return "".join(part if isinstance(part, str) else part.reference for part in parts)
