"""Operators that become a shell script."""

import re
import shlex
import textwrap
from typing import Any

from dagward_airflow.connections import FILE_SYSTEM
from dagward_airflow.importer.drafts import Keys, NeedsPython
from dagward_airflow.importer.shell import script_of, script_with, word_of
from dagward_airflow.importer.templates import Parts, Translator
from dagward_airflow.importer.units import duration


def skip_keys(codes: Any) -> Keys:
    if not isinstance(codes, (list, tuple, set, range)):
        raise NeedsPython("its exit codes for a skip are no list")
    return {"skip_exit_codes": sorted(codes), "allow_skip": True} if codes else {}


def tidied(script: str) -> str:
    """Takes off Python's indentation, unless a quote or a here-document may run over several lines."""
    has_open_quote = any(line.count(quote) % 2 for line in script.split("\n") for quote in "'\"")
    if has_open_quote or re.search(r"<<|\\\s*\n\s*$|\S\\\n|\\ +$", script, re.MULTILINE):
        return script
    return re.sub(r"[ \t]+$", "", textwrap.dedent(script), flags=re.MULTILINE).strip("\n")


def bash(task: Any, translator: Translator) -> Keys:
    if not isinstance(task.env or {}, dict):
        raise NeedsPython("its variables come from another task")
    # Airflow has put the text of a .sh file in place of its name.
    parts = translator.parts(task.bash_command, is_fixed=not task._is_inline_cmd)
    if "AIRFLOW_CTX_" in task.bash_command or task.bash_command.endswith(tuple(task.template_ext)):
        raise NeedsPython("its command depends on how Airflow starts it")
    used: Parts = list(parts)
    lines = []
    if task.cwd is not None:
        used += (folder := translator.parts(task.cwd))
        lines.append(f"cd {word_of(folder)} || exit")
    for name, text in (task.env or {}).items():
        used += (value := translator.parts(text))
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise NeedsPython(f"a shell cannot set its variable {name}")
        lines.append(f"export {name}={word_of(value)}")
    return {"run": script_with(used, *lines, tidied(script_of(parts))), **skip_keys(task.skip_on_exit_code)}


def poll_keys(task: Any, script: str) -> Keys:
    return {"run": script, "poll": duration(task.poke_interval), "timeout": duration(task.timeout)}


def time_sensor(task: Any, translator: Translator) -> Keys:
    """Airflow 2 waited on the day on which the interval ended, and Airflow 3 waits on the present day."""
    target = task._BaseOperator__init_kwargs["target_time"]
    if target.tzinfo is not None or (translator.source.is_changing and "now(" in translator.source.text):
        raise NeedsPython("its time may change each time that its file is loaded")
    day = '$(date -d "$DAGWARD_INTERVAL_END" +%F) ' if translator.version == 2 else ""
    zone = shlex.quote(task.dag.timezone.name)
    return poll_keys(task, f'export TZ={zone}\ndue=$(date -d "{day}{target:%H:%M:%S}" +%s)\n((EPOCHSECONDS >= due))\n')


def time_delta_sensor(task: Any, translator: Translator) -> Keys:
    translator.native.uses_dates = True
    seconds = round(task.delta.total_seconds())
    return poll_keys(task, f'end=$(date -d "$DAGWARD_INTERVAL_END" +%s)\n((EPOCHSECONDS >= end + {seconds}))\n')


def date_time_sensor(task: Any, translator: Translator) -> Keys:
    parts = translator.parts(task.target_time)
    if not any(not isinstance(part, str) or re.search(r"[+-]\d\d:\d\d$|Z$", part) for part in parts[-1:]):
        raise NeedsPython("its time names no zone")
    script = script_with(parts, f"due=$(date -ud {word_of(parts)} +%s) || exit 126", "((EPOCHSECONDS >= due))")
    return poll_keys(task, script)


def file_sensor(task: Any, translator: Translator) -> Keys:
    if task.fs_conn_id != FILE_SYSTEM or task.recursive:
        raise NeedsPython("it looks for its file through a connection, or in all subfolders")
    parts = translator.parts(task.filepath)
    if not parts or not isinstance(parts[0], str) or not parts[0].startswith("/"):
        raise NeedsPython("its path begins at the folder of a connection")
    # As in Airflow, the path may have wildcards, and a folder counts once it holds a file.
    search = f"IFS= pattern={word_of(parts)}", "[[ $(find -L $pattern -type f -print -quit 2> /dev/null) ]]"
    return poll_keys(task, script_with(parts, *search))
