"""Dagward masks a secret only as a whole. This also masks the parts that Airflow would, such as a password in a URI."""

import json
import os
import re
import secrets
import signal
import sys
from collections.abc import Iterable

LONGEST_LINE = 1 << 20


def copy_masked(source: int, mark: bytes) -> None:
    patterns: set[bytes] = set()
    masks = None
    with open(source, "rb") as lines:
        while line := lines.readline(LONGEST_LINE):
            text, has_mark, pattern = line.partition(mark)
            if has_mark:
                patterns.add(json.loads(pattern).encode(errors="replace"))
                longest_first: list[bytes] = sorted(patterns, key=len, reverse=True)
                masks = re.compile(b"|".join(longest_first))
            sys.stdout.buffer.write(masks.sub(b"***", text) if masks else text)
            sys.stdout.buffer.flush()


class LogFilter:
    """A process that takes all that this one and its children print. It ends when the last of them has."""

    def __init__(self) -> None:
        self.mark = b"\0" + secrets.token_hex(8).encode()
        self.sent: set[str] = set()
        source, self.sink = os.pipe()
        if os.fork() == 0:
            os.close(self.sink)
            # What a task prints as it is stopped belongs in its log too.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            copy_masked(source, self.mark)
            os._exit(0)
        os.close(source)
        os.dup2(self.sink, 1)
        os.dup2(self.sink, 2)

    def mask(self, patterns: Iterable[str]) -> None:
        """The patterns go through the log's own pipe, so each is in force before any later line."""
        for pattern in set(patterns) - self.sent:
            self.sent.add(pattern)
            for line in filter(None, pattern.split(re.escape("\n"))):
                os.write(self.sink, self.mark + json.dumps(line).encode() + b"\n")
