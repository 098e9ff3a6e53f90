"""Airflow's tasks inherited its environment, and Dagward's do not. A variable that the code names becomes a secret."""

import os
import re

IN_PYTHON = re.compile(r"""(?:\benviron\[|\benviron\.get\(|\bgetenv\()\s*['"]([A-Za-z_]\w*)['"]""", re.ASCII)
IN_SHELL = re.compile(r"\$\{?([A-Z_][A-Z0-9_]+)")
# Dagward, the shell or _airflow.yaml sets these.
GIVEN = re.compile(
    r"PATH|HOME|USER|LANG|TZ|TMPDIR|(OLD)?PWD|SHELL|SHLVL|HOSTNAME|PYTHONPATH|(AIRFLOW|DAGWARD|BASH)_\w+"
)
OF_SHELL = {"RANDOM", "SECONDS", "LINENO", "IFS", "UID", "EUID", "PPID", "PIPESTATUS", "OPTARG", "OPTIND", "REPLY"}


def read_by_python(code: str) -> set[str]:
    return {name for name in IN_PYTHON.findall(code) if not GIVEN.fullmatch(name)}


def read_by_shell(script: str) -> set[str]:
    """A variable that the script sets is its own, unless it is set in the environment too."""
    names = {name for name in IN_SHELL.findall(script) if not GIVEN.fullmatch(name)} - OF_SHELL
    return {
        name for name in names if name in os.environ or not re.search(rf"\b{name}=|\b(for|read)\b.* {name}\b", script)
    }


def is_set(name: str) -> bool:
    return bool(os.environ.get(name))
