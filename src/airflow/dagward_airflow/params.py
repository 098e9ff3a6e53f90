"""A Dagward param is text, and an Airflow param is any JSON value."""

import json
from typing import Any


def param_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_optional(param: Any) -> bool:
    """Whether a run may leave out Airflow's `Param`."""
    return bool(param.has_value) or "null" in param.schema.get("type", "null")


def param_value(text: str, param: Any) -> Any:
    """Reads the text by the type of Airflow's `Param`. Text that does not fit stays text, which Airflow refuses."""
    default = param.value if param.has_value else None
    if is_optional(param) and text == param_text(default):
        return default
    declared = param.schema.get("type") or ("string" if isinstance(param.value, str) else [])
    types = {declared} if isinstance(declared, str) else set(declared)
    if types and types <= {"string", "null"} and not (text == "null" and "null" in types):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text
