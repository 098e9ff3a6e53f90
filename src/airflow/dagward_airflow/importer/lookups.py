"""Finds the connections and variables that a task reads. One that is missed here fails the task, which names it."""

import ast
import importlib
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from dagward_airflow.connections import FILE_SYSTEM
from dagward_airflow.importer.drafts import Lookups
from dagward_airflow.importer.inherited import read_by_shell
from dagward_airflow.importer.source import is_in
from dagward_airflow.operators import setting

NAME_IN_TEMPLATE = r"""(?:\.get\(\s*['"]([^'"]+)|\[\s*['"]([^'"]+)|\.(\w+))"""
TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)


def texts_in(value: Any, depth: int = 6) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth > 0 and isinstance(value, (dict, list, tuple, set)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item, depth - 1)
    elif depth > 0 and hasattr(type(value), "attribute_map"):
        yield from texts_in(vars(value), depth - 1)


def arguments_of(task: Any) -> dict[str, Any]:
    """What the task has been given. For a mapped task, that includes the lists that it is mapped over."""
    if not task.is_mapped:
        return dict(vars(task))
    mapped = task._get_specified_expand_input().value
    return {**task.partial_kwargs, **(mapped if isinstance(mapped, dict) else {"op_kwargs": mapped})}


def templates_of(task: Any) -> str:
    arguments = arguments_of(task)
    texts = texts_in([arguments.get(name) for name in (*task.template_fields, "op_kwargs")])
    return "\n".join(found for text in texts for found in TEMPLATE.findall(text))


def names_after(prefix: str, templates: str) -> set[str]:
    return {"".join(found) for found in re.findall(prefix + NAME_IN_TEMPLATE, templates)}


def is_connection_argument(name: str | None) -> bool:
    return name is not None and name.endswith("conn_id")


class CodeReader:
    """Reads a function or a class of the DAG folder, and all of the folder's code that it names."""

    def __init__(self, folder: Path, lookups: Lookups) -> None:
        self.folder = folder
        self.lookups = lookups
        self.seen: set[int] = set()

    def read(self, code: Any, arguments: dict[str, Any]) -> None:
        if not (inspect.isfunction(code) or inspect.isclass(code)) or id(code) in self.seen:
            return
        self.seen.add(id(code))
        code = inspect.unwrap(code)
        if not is_in(self.folder, code):
            return
        try:
            tree = ast.parse(textwrap.dedent(inspect.getsource(code)))
        except (OSError, TypeError, SyntaxError):
            return
        scope = self.scope_of(code, tree) | arguments
        for node in ast.walk(tree):
            if isinstance(node, ast.Call):
                self.note_call(node, scope)
            elif isinstance(node, (ast.Name, ast.Attribute)):
                self.read(value_of(node, scope), {})

    def scope_of(self, code: Any, tree: ast.AST) -> dict[str, Any]:
        scope = dict(vars(sys.modules[code.__module__]))
        if inspect.isfunction(code):
            with suppress(ValueError):
                scope |= inspect.getclosurevars(code).nonlocals
            scope |= {name: each.default for name, each in inspect.signature(code).parameters.items()}
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module:
                scope |= {each.asname or each.name: self.imported(node.module, each.name) for each in node.names}
            elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant):
                scope |= {each.id: node.value.value for each in node.targets if isinstance(each, ast.Name)}
        return scope

    def imported(self, module: str, name: str) -> Any:
        """A function may import what exists only where it runs, and a large library takes long."""
        top = module.partition(".")[0]
        with suppress(Exception):
            if top == "airflow" or (self.folder / top).is_dir() or (self.folder / f"{top}.py").is_file():
                found = importlib.import_module(module)
                return getattr(found, name, None) or importlib.import_module(f"{module}.{name}")
        return None

    def note_call(self, call: ast.Call, scope: dict[str, Any]) -> None:
        def texts(nodes: list[ast.expr]) -> set[str]:
            return {value for value in (value_of(node, scope) for node in nodes) if isinstance(value, str)}

        name = ast.unparse(call.func)
        named = [each.value for each in call.keywords if is_connection_argument(each.arg)]
        self.lookups.connections |= texts(named)
        if re.search(r"\bVariable\.(get|setdefault)$", name):
            self.lookups.variables |= texts(call.args[:1] + [each.value for each in call.keywords if each.arg == "key"])
        elif re.search(r"(Hook|\.get_connection|\.get_hook|\bConnection\.get)$", name):
            self.lookups.connections |= texts(call.args[:1])
            usual = getattr(value_of(call.func, scope), "default_conn_name", None)
            if isinstance(usual, str) and not call.args and not named:
                self.lookups.connections.add(usual)


def value_of(node: ast.expr, scope: dict[str, Any]) -> Any:
    if isinstance(node, ast.Attribute):
        return inspect.getattr_static(value_of(node.value, scope), node.attr, None)
    if isinstance(node, ast.Name):
        return scope.get(node.id)
    return node.value if isinstance(node, ast.Constant) else None


def lookups_of_code(folder: Path, functions: list[Any]) -> Lookups:
    reader = CodeReader(folder, Lookups())
    for function in functions:
        reader.read(getattr(function, "func", function), {})
        # A notifier is an object with a connection.
        for name, value in getattr(function, "__dict__", {}).items():
            reader.lookups.connections |= set(texts_in(value)) if is_connection_argument(name) else set()
    return reader.lookups


def lookups_of(folder: Path, task: Any, callbacks: list[Any]) -> Lookups:
    templates, arguments = templates_of(task), arguments_of(task)
    found = Lookups(names_after(r"\bconn", templates), names_after(r"\bvar\.(?:value|json)", templates))
    for name, value in arguments.items():
        if is_connection_argument(name):
            found.connections |= {text for text in texts_in(value) if text and "{{" not in text}
    if isinstance(script := arguments.get("bash_command"), str):
        own = arguments.get("env")
        inherits = own is None or arguments.get("append_env")
        found.environment = read_by_shell(script) - set(own if isinstance(own, dict) else ()) if inherits else set()
    reader = CodeReader(folder, found)
    function = getattr(task, "python_callable", None) or setting(task, "python_callable")
    given = arguments.get("op_kwargs")
    given = dict(given) if isinstance(given, dict) else {}
    if inspect.isfunction(function) and isinstance(arguments.get("op_args"), (list, tuple)):
        given |= dict(zip(inspect.signature(function).parameters, arguments["op_args"]))
    reader.read(getattr(function, "func", function), given)
    for cls in getattr(task, "operator_class", type(task)).__mro__:
        reader.read(cls, {"self": task})
    found |= lookups_of_code(folder, callbacks)
    found.connections.discard(FILE_SYSTEM)
    return found
