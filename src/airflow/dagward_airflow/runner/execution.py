"""Runs an operator with Airflow's own task runner, and stands in for the triggerer."""

import asyncio
import math
import signal
import time
import traceback
import uuid
from collections.abc import Sized
from datetime import datetime, timezone
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import structlog
from airflow.sdk import XComArg
from airflow.sdk.api.datamodels._generated import TIRunContext
from airflow.sdk.bases.operator import TRIGGER_FAIL_REPR, TriggerFailureReason
from airflow.sdk.execution_time import task_runner
from airflow.sdk.module_loading import import_string
from airflow.serialization.serialized_objects import BaseSerialization
from airflow.triggers.base import BaseTaskEndEvent

from dagward_airflow import airflow2
from dagward_airflow.conditions import group_of
from dagward_airflow.names import FATAL_EXIT, NOT_YET_EXIT, SKIP_EXIT, dagward_id
from dagward_airflow.operators import callbacks_in, is_sensor
from dagward_airflow.runner.answers import Answers
from dagward_airflow.runner.assets import report_events


def wait_until(moment: datetime) -> None:
    time.sleep(max((moment - datetime.now(timezone.utc)).total_seconds(), 0))


async def first_event(trigger: Any, seconds: float | None) -> Any:
    try:
        return await asyncio.wait_for(anext(trigger.run()), seconds)
    finally:
        await trigger.cleanup()


class Execution:
    def __init__(self, task: Any, run: Any, answers: Answers, version: int, dags_folder: Path) -> None:
        self.task = task
        self.run = run
        self.answers = answers
        self.attempt = answers.attempt
        self.version = version
        self.dags_folder = dags_folder
        self.failures = self.attempt.failures
        self.is_polling = self.attempt.polling_since is not None
        # Dagward has no retries for the errors of a poll, so this process makes them.
        self.retries = (task.retries or 0) if self.is_polling else self.attempt.retries
        self.reschedules = int(self.is_polling)

    def map_indexes(self) -> dict[str, int | list[int] | None]:
        """For each parent in a mapped group, the items whose XCom this task reads."""
        indexes: dict[str, int | list[int] | None] = {}
        for parent in filter(group_of, self.task.upstream_list):
            instances = self.attempt.upstream.get(dagward_id(parent.task_id), {}).get("instances", ())
            is_own = group_of(parent) == group_of(self.task)
            indexes[parent.task_id] = self.attempt.instance if is_own else list(range(len(instances)))
        return indexes

    def prepare(self, **resume: Any) -> tuple[Any, Any]:
        """A task instance and its context."""
        from_server = TIRunContext(
            **resume,
            dag_run=self.run,
            max_tries=self.retries,
            should_retry=self.failures < self.retries,
            task_reschedule_count=self.reschedules,
            upstream_map_indexes=self.map_indexes(),
        )
        ti = task_runner.RuntimeTaskInstance.model_construct(
            id=uuid.uuid4(),
            dag_version_id=uuid.uuid4(),
            dag_id=self.task.dag_id,
            task_id=self.task.task_id,
            run_id=self.run.run_id,
            try_number=self.failures + 1,
            map_index=self.attempt.instance,
            is_mapped=self.attempt.instance >= 0,
            max_tries=self.retries,
            task=self.task,
            bundle_instance=SimpleNamespace(name="dags-folder", path=self.dags_folder, version=None),
            start_date=self.attempt.began_at,
            state="running",
            _ti_context_from_server=from_server,
        )
        context = ti.get_template_context()
        if self.version == 2:
            context.update(airflow2.old_context(context))
        return ti, context

    def count_instances(self) -> int:
        group = self.task.get_closest_mapped_task_group()
        expansion = group._expand_input if group else self.task._get_specified_expand_input()
        context = self.prepare()[1]
        axes = expansion.value.values() if isinstance(expansion.value, dict) else [expansion.value]
        values = [axis.resolve(context) if isinstance(axis, XComArg) else axis for axis in axes]
        for axis, value in zip(axes, values):
            if not isinstance(value, Sized) or isinstance(value, str):
                raise TypeError(f"{self.task.task_id} cannot be mapped over {axis}, which is {value!r}")
        return math.prod(map(len, values))

    def await_trigger(self, deferral: Any, ti: Any) -> tuple[Any, dict[str, Any]]:
        """Gives the trigger's event, and the arguments with which the operator goes on."""
        seconds = deferral.trigger_timeout and deferral.trigger_timeout.total_seconds()
        method, arguments, event = deferral.next_method, deferral.next_kwargs, None
        try:
            trigger = import_string(deferral.classpath)(**deferral.trigger_kwargs)
            trigger.task_instance = ti
            event = asyncio.run(first_event(trigger, seconds))
            arguments = {**arguments, "event": event.payload}
        except asyncio.TimeoutError:
            method, arguments = TRIGGER_FAIL_REPR, {"error": TriggerFailureReason.TRIGGER_TIMEOUT.value}
        except Exception as error:
            method, arguments = TRIGGER_FAIL_REPR, {"error": str(error), "traceback": traceback.format_exception(error)}
        return event, {"next_method": method, "next_kwargs": BaseSerialization.serialize(arguments)}

    def try_once(self) -> tuple[str, Any]:
        """Gives the task's state and its last message, after any deferrals."""
        log = structlog.get_logger(logger_name="task")
        resume: dict[str, Any] = {}
        while True:
            ti, context = self.prepare(**resume)
            state, message, error = task_runner.run(ti, context, log)
            # Airflow's handler only tells the operator, which has now returned.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            if state == "deferred":
                event, resume = self.await_trigger(message, ti)
                if not isinstance(event, BaseTaskEndEvent):
                    continue
                state, message = event.task_instance_state, None
                for key, value in (event.xcoms or {}).items():
                    ti.xcom_push(key, value)
            context["exception"] = error
            # Dagward's alerts take the place of the mails, and the links led to Airflow's page.
            ti.task.email, ti.task.operator_extra_links = None, ()
            task_runner.finalize(ti, state, context, log, error)
            return state, message

    def exit_code(self) -> int:
        if self.is_polling and is_sensor(self.task):
            self.task.mode, self.task.deferrable = "reschedule", False
        elif self.is_polling and hasattr(self.task, "trigger_dag_id"):
            self.task.poke_interval, self.task.deferrable, self.retries = 0, False, 0
        while True:
            state, message = self.try_once()
            if self.answers.refusal:
                raise self.answers.refusal
            if state == "up_for_reschedule" and not self.is_polling:
                self.reschedules += 1
                wait_until(message.reschedule_date)
            elif state == "up_for_retry" and self.is_polling:
                self.failures += 1
                time.sleep(self.task.retry_delay.total_seconds())
            else:
                break
        if state == "success" and message:
            report_events(self.attempt, message)
        if state == "failed" and self.failures < self.retries:
            return FATAL_EXIT
        return {"success": 0, "skipped": SKIP_EXIT, "up_for_reschedule": NOT_YET_EXIT}.get(state, 1)

    def call_dag_callbacks(self) -> int:
        states = {member["state"] for member in self.attempt.upstream.values()}
        has_failed = self.attempt.is_stopping or bool(states & {"failed", "upstream_failed"})
        callbacks = self.task.dag.on_failure_callback if has_failed else self.task.dag.on_success_callback
        self.run.state = "failed" if has_failed else "success"
        context = self.prepare()[1] | {"reason": "task_failure" if has_failed else "success"}
        for callback in callbacks_in(callbacks):
            callback(context)
        return 0
