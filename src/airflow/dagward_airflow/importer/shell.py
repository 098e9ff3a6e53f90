"""Puts variables into shell code, where Airflow pasted text."""

import re

from dagward_airflow.importer.drafts import NeedsPython
from dagward_airflow.importer.templates import Parts, Value

SHELL_FILE = "_airflow.sh"
SHELL_TEXT = r"""# A task that was a BashOperator reads this file first, to find things as Airflow had them.

# Only the last command decides whether the task fails. Without this line, any command that fails does.
set +e +o pipefail; shopt -u inherit_errexit

PATH=${AIRFLOW_PYTHON%/*}:$PATH
cd "$TMPDIR" || exit

# Airflow's dates are in UTC.
AIRFLOW_END_TS=$(date -ud "$DAGWARD_INTERVAL_END" +%FT%T+00:00) || exit
AIRFLOW_TS=$AIRFLOW_END_TS
if [[ ${AIRFLOW_DATED_BY:-} == interval_start ]]; then
  AIRFLOW_TS=$(date -ud "$DAGWARD_INTERVAL_START" +%FT%T+00:00) || exit
fi
if [[ ${PARAM_AIRFLOW_LOGICAL_DATE:-} ]]; then
  AIRFLOW_TS=$(date -ud "$PARAM_AIRFLOW_LOGICAL_DATE" +%FT%T+00:00) || exit
fi
AIRFLOW_DS=${AIRFLOW_TS:0:10}
AIRFLOW_DS_NODASH=${AIRFLOW_DS//-/}
AIRFLOW_TS_NODASH=${AIRFLOW_TS:0:19}
AIRFLOW_TS_NODASH=${AIRFLOW_TS_NODASH//[-:]/}
AIRFLOW_LOGICAL_DATE=${AIRFLOW_TS/T/ }
AIRFLOW_END_DS=${AIRFLOW_END_TS:0:10}
AIRFLOW_END_DATE=${AIRFLOW_END_TS/T/ }

export AIRFLOW_CTX_DAG_ID=$DAGWARD_DAG AIRFLOW_CTX_TASK_ID=$DAGWARD_TASK AIRFLOW_CTX_TRY_NUMBER=$DAGWARD_ATTEMPT
export AIRFLOW_CTX_LOGICAL_DATE=$AIRFLOW_TS AIRFLOW_CTX_EXECUTION_DATE=$AIRFLOW_TS
export AIRFLOW_CTX_DAG_RUN_ID=dagward__$DAGWARD_RUN
"""
FIRST_LINE = ". ./" + SHELL_FILE
# The quoting inside these has rules of its own.
HARD_TO_FOLLOW = re.compile(r"<<|`|\$'|\$\(\(|\bcase\b|\$\{[^}]*([\"']|$)")
# These stand for the single quotes around a variable, until those that would enclose nothing have been taken out.
CLOSE, REOPEN = "\ud800", "\ud801"
# The shell expands braces and a tilde before it reads a variable.
IN_SYNTAX = re.compile(r"(~|(?<!\$)\{[^\s}]*)$")
TOKEN = re.compile(r"\$\(|.", re.DOTALL)


class Quoting:
    """Follows the quotes, comments and command substitutions of a script."""

    def __init__(self) -> None:
        self.open: list[str] = []
        self.last = "\n"
        self.is_escaped = False

    @property
    def inside(self) -> str:
        return self.open[-1] if self.open else ""

    def read(self, text: str) -> None:
        for token in TOKEN.findall(text):
            inside, was_escaped, self.is_escaped = self.inside, self.is_escaped, False
            if was_escaped:
                token = "escaped"
            elif token == {"'": "'", '"': '"', "#": "\n", "(": ")"}.get(inside):
                self.open.pop()
            elif inside in ("'", "#"):
                pass
            elif token == "\\":
                self.is_escaped = True
            elif token == "$(" or (inside != '"' and (token in "'\"(" or (token == "#" and self.last in " \t\n;&|("))):
                self.open.append(token[-1])
            self.last = token[-1]


def script_of(parts: Parts) -> str:
    quoting, script = Quoting(), ""
    has_values = any(isinstance(part, Value) for part in parts)
    for part in parts:
        if isinstance(part, str):
            quoting.read(part)
            script += part
            if has_values and HARD_TO_FOLLOW.search(part):
                raise NeedsPython("it has a template in a script whose quoting is hard to follow")
        elif quoting.is_escaped or re.search(r"\$\w*$", script) or (quoting.inside in "(" and IN_SYNTAX.search(script)):
            raise NeedsPython("it has a template that is a part of the shell's syntax")
        else:
            variable = "${%s}" % part.variable
            script += f'{CLOSE}"{variable}"{REOPEN}' if quoting.inside == "'" else variable
            quoting.last = "}"
    return re.sub(f"[{CLOSE}{REOPEN}]", "'", re.sub(f"['{REOPEN}]{CLOSE}|{REOPEN}'", "", script))


def word_of(parts: Parts) -> str:
    """One word of the shell that has exactly this text."""
    pieces = (
        re.sub(r'([\\"$`])', r"\\\1", part) if isinstance(part, str) else "${%s}" % part.variable for part in parts
    )
    return '"' + "".join(pieces) + '"'


def script_with(parts: Parts, *lines: str) -> str:
    """A whole script, which first sets the variables of these parts."""
    codes = dict.fromkeys(part.code for part in parts if isinstance(part, Value) and part.code)
    return "\n".join([FIRST_LINE, *codes, *lines]).rstrip("\n") + "\n"
