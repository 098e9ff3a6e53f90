"""YAML as a person would write it."""

import textwrap
from typing import Any

import yaml

LONGEST_INLINE = 90


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)  # type: ignore[no-untyped-call]

    def represent_text(self, text: str) -> yaml.Node:
        """In single quotes, `check` takes a `$` for plain text."""
        has_dollar = "$" in text.replace("${{", "")
        return self.represent_scalar(
            "tag:yaml.org,2002:str", text, "|" if "\n" in text else "'" if has_dollar else None
        )

    def represent_items(self, items: list[Any]) -> yaml.Node:
        is_short = len(str(items)) <= LONGEST_INLINE and not any(
            isinstance(item, dict) or "\n" in str(item) for item in items
        )
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=is_short)


Dumper.add_representer(str, Dumper.represent_text)
Dumper.add_representer(list, Dumper.represent_items)


def yaml_lines(keys: dict[str, Any], indent: int = 0) -> str:
    text = yaml.dump(keys, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=1 << 30) if keys else ""
    return textwrap.indent(text.removesuffix("...\n"), " " * indent, lambda line: line != "\n")


def one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def comment(text: str, indent: int = 0) -> str:
    start = " " * indent + "# "
    lines = textwrap.wrap(one_line(text), 120, initial_indent=start, subsequent_indent=start, break_on_hyphens=False)
    return "".join(line + "\n" for line in lines)
