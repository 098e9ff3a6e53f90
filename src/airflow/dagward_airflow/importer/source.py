"""The text of a DAG file and of the folder's modules that it has imported."""

import ast
import re
import sys
import tokenize
from functools import cached_property
from pathlib import Path
from typing import Any

# What makes a value differ from one loading of a file to the next, or from one account to another.
CHANGING = re.compile(
    r"\b(now|utcnow|today|days_ago|time\.time|getenv|getuser|expanduser|random\w*|uuid\d?|mk\w*temp)\(|\benviron\b"
)


def is_in(folder: Path, thing: Any) -> bool:
    """Whether a module, a class or a function comes from the DAG folder."""
    module = thing if isinstance(thing, type(sys)) else sys.modules.get(getattr(thing, "__module__", None) or "")
    return str(vars(module).get("__file__") if module else "").startswith(f"{folder}/")


def read_python(path: Path) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError):
        return ""


class Source:
    def __init__(self, folder: Path, file: str, has_looked_up: bool) -> None:
        """`has_looked_up` says whether the file has read a connection or a variable as it loaded."""
        self.folder = folder
        files = {vars(module)["__file__"] for module in list(sys.modules.values()) if is_in(folder, module)}
        self.texts = [read_python(Path(path)) for path in sorted(files | {str(folder / file)})]
        self.text = "\n".join(self.texts)
        lines = (line for line in self.text.split("\n") if "start_date" not in line)
        self.is_changing = has_looked_up or file.endswith(".zip") or any(map(CHANGING.search, lines))

    @cached_property
    def literals(self) -> set[str]:
        nodes = (node for text in self.texts for node in ast.walk(ast.parse(text)))
        return {str(node.value) for node in nodes if isinstance(node, ast.Constant)}

    def is_fixed(self, value: Any) -> bool:
        """Whether the value may be copied. One that came from the clock would go stale, and a password would leak."""
        if isinstance(value, dict):
            return all(map(self.is_fixed, value.values()))
        if isinstance(value, (list, tuple)):
            return all(map(self.is_fixed, value))
        return not self.is_changing or not value or str(value) in self.literals
