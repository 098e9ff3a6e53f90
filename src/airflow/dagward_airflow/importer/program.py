"""Asks the `dagward` program itself what it makes of a schedule or a file."""

import json
import subprocess
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any


class Refusal(Exception):
    """The import cannot go on. The text is for the user."""


class Program:
    def __init__(self, path: str) -> None:
        self.path = path

    def run(self, *words: str) -> tuple[Any, str]:
        """Gives the command's JSON or None, and its message."""
        done = subprocess.run([self.path, *words], capture_output=True, encoding="utf-8", errors="replace")
        answer = json.loads(done.stdout) if done.stdout.startswith("[") else None
        return answer, done.stderr.strip().removeprefix("dagward: ")

    @cache
    def slots(self, rule: str, zone: str, after: datetime, count: int) -> list[datetime]:
        """It raises ValueError if Dagward does not take the rule."""
        words = [f"--timezone={zone}", f"--after={after.isoformat()}", f"--count={count}", "--json", "--", rule]
        times, message = self.run("next", *words)
        if times is None:
            raise ValueError(message)
        return [datetime.fromisoformat(time) for time in times]

    def slots_of(self, rules: list[str], zone: str, after: datetime, count: int) -> list[datetime]:
        return sorted({slot for rule in rules for slot in self.slots(rule, zone, after, count)})[:count]

    def check(self, folder: Path) -> list[Any]:
        files, message = self.run("check", "--json", "--", str(folder))
        if files is None:
            raise Refusal(f"cannot check {folder}: {message}")
        return list(files)
