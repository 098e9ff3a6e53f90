"""Durations as a DAG file has them."""

import math
from datetime import timedelta


def duration(span: timedelta | float) -> str:
    """Dagward has no duration of zero."""
    seconds = span.total_seconds() if isinstance(span, timedelta) else span
    left, text = max(math.ceil(seconds * 1000), 1), ""
    for unit, size in (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)):
        count, left = divmod(left, size)
        text += f"{count}{unit}" if count else ""
    return text
