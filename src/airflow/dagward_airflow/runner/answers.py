"""Stands where Airflow's supervisor and API server stood, and answers all that a task asks of them."""

import os
from typing import Any

from airflow.sdk._shared.secrets_masker import _secrets_masker
from airflow.sdk.exceptions import ErrorType
from airflow.sdk.execution_time import comms

from dagward_airflow.connections import FILE_SYSTEM, connection_from_text
from dagward_airflow.names import NOT_YET_EXIT, UNSET_VARIABLE, connection_secret, variable_secret
from dagward_airflow.operators import WRITES_VARIABLE
from dagward_airflow.runner.assets import AssetEvents
from dagward_airflow.runner.attempt import Attempt
from dagward_airflow.runner.failure import CannotRun
from dagward_airflow.runner.history import History, run_state
from dagward_airflow.runner.log_filter import LogFilter
from dagward_airflow.runner.xcom import XComs, value_of

# These only tell the supervisor what the runner learns from the task's result.
NEED_NO_ANSWER = (
    comms.DeferTask,
    comms.RescheduleTask,
    comms.RetryTask,
    comms.SetRenderedFields,
    comms.SkipDownstreamTasks,
    comms.SucceedTask,
    comms.TaskState,
)


def read_secret(name: str, what: str) -> str | None:
    """A task that went on with a default where Airflow had a value would do other work, and still be green."""
    if name not in os.environ and name not in os.environ.get(UNSET_VARIABLE, "").split():
        raise CannotRun(
            f"it reads {what}, and has no secret {name}; add that to the task's 'secrets', "
            f"or to {UNSET_VARIABLE} under 'env' if Airflow did not have it either"
        )
    return os.environ.get(name)


def find_connection(conn_id: str) -> Any:
    stock = '{"conn_type": "fs"}' if conn_id == FILE_SYSTEM else None
    name = connection_secret(conn_id)
    text = os.environ.get(name, stock) or read_secret(name, f"the connection {conn_id!r}")
    if text is None:
        return comms.ErrorResponse(error=ErrorType.CONNECTION_NOT_FOUND)
    return connection_from_text(conn_id, text)


class Answers:
    """While the DAG file loads, only connections and variables can be asked for."""

    history: History
    xcoms: XComs
    assets: AssetEvents

    def __init__(self, attempt: Attempt, log: LogFilter) -> None:
        self.attempt = attempt
        self.log = log
        self.refusal: CannotRun | None = None
        # A variable in JSON may have fields that Airflow takes for secret, such as `password`.
        for name in attempt.secrets:
            if isinstance(fields := value_of(os.environ.get(name, "")), dict):
                _secrets_masker().add_mask(fields)
        log.mask(_secrets_masker().patterns)

    def send(self, msg: Any) -> Any:
        """A refusal fails the attempt, even if the task catches it."""
        try:
            return None if isinstance(msg, NEED_NO_ANSWER) else self.answer(msg)
        except CannotRun as refusal:
            self.refusal = self.refusal or refusal
            raise

    async def asend(self, msg: Any) -> Any:
        return self.send(msg)

    def answer(self, msg: Any) -> Any:
        match msg:
            case comms.MaskSecret():
                _secrets_masker().add_mask(msg.value, msg.name)
                return self.log.mask(_secrets_masker().patterns)
            case comms.GetConnection():
                return find_connection(msg.conn_id)
            case comms.GetVariable():
                value = read_secret(variable_secret(msg.key), f"the variable {msg.key!r}")
                if value is None:
                    return comms.ErrorResponse(error=ErrorType.VARIABLE_NOT_FOUND)
                return comms.VariableResult(key=msg.key, value=value)
            case comms.PutVariable() | comms.DeleteVariable():
                raise CannotRun(WRITES_VARIABLE)
            case comms.GetTaskRescheduleStartDate():
                return comms.TaskRescheduleStartDate(start_date=self.attempt.polling_since or self.attempt.began_at)
            case comms.ValidateInletsAndOutlets():
                return comms.InactiveAssetsResult(inactive_assets=[])
        for kind, answer in (("XCom", self.about_xcom), ("Asset", self.about_assets)):
            if kind in msg.type:
                return answer(msg)
        return self.about_runs(msg)

    def about_xcom(self, msg: Any) -> Any:
        match msg:
            case comms.SetXCom():
                return self.xcoms.push(msg)
            case comms.GetXCom():
                index = -1 if msg.map_index is None else msg.map_index
                return comms.XComResult(key=msg.key, value=self.xcoms.pull(msg).get(index))
            case comms.GetXComCount():
                return comms.XComCountResponse(len=len(self.xcoms.pull(msg)))
            case comms.GetXComSequenceSlice():
                values = list(self.xcoms.pull(msg).values())
                return comms.XComSequenceSliceResult(root=values[msg.start : msg.stop : msg.step])
            case comms.GetXComSequenceItem():
                values = list(self.xcoms.pull(msg).values())
                if not -len(values) <= msg.offset < len(values):
                    return comms.ErrorResponse(error=ErrorType.XCOM_NOT_FOUND)
                return comms.XComSequenceIndexResult(root=values[msg.offset])
        raise CannotRun("it deletes an XCom, and outputs cannot be taken back")

    def about_assets(self, msg: Any) -> Any:
        name, uri, alias = (getattr(msg, field, None) for field in ("name", "uri", "alias_name"))
        if isinstance(msg, (comms.GetAssetByName, comms.GetAssetByUri)):
            return comms.AssetResult(**self.assets.asset(name, uri))
        return comms.AssetEventsResult(asset_events=self.assets.history_of(name, uri, alias))

    def about_runs(self, msg: Any) -> Any:
        history = self.history
        match msg:
            case comms.GetPrevSuccessfulDagRun():
                run = history.earlier_run("success")
                fields = {"data_interval_start", "data_interval_end", "start_date", "end_date"}
                return comms.PrevSuccessfulDagRunResult(
                    **(history.describe(run).model_dump(include=fields) if run else {})
                )
            case comms.GetPreviousDagRun():
                run = history.earlier_run(msg.state)
                return comms.PreviousDagRunResult(dag_run=run and history.describe(run))
            case comms.GetDagRunState():
                run = history.find_runs(msg.dag_id, None, [msg.run_id])[0]
                if self.attempt.polling_since and msg.run_id in history.triggered and not run["ended_at"]:
                    # No exception gets out of Airflow's own loop of waiting.
                    os._exit(NOT_YET_EXIT)
                return comms.DagRunStateResult(state=run_state(run))
            case comms.GetDRCount():
                states = map(run_state, history.find_runs(msg.dag_id, msg.logical_dates, msg.run_ids))
                return comms.DRCount(count=sum(not msg.states or state in msg.states for state in states))
            case comms.GetTaskStates():
                return comms.TaskStatesResult(task_states=history.task_states(msg))
            case comms.GetTICount():
                found = [state for run in history.task_states(msg).values() for state in run.values()]
                return comms.TICount(count=sum(not msg.states or state in msg.states for state in found))
            case comms.TriggerDagRun():
                return None if history.trigger(msg) else comms.ErrorResponse(error=ErrorType.DAGRUN_ALREADY_EXISTS)
        raise CannotRun(f"it asks Airflow's server for {msg.type}, which Dagward has no answer to")
