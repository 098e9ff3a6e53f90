"""The folder that is imported into. It keeps a checksum of each file as it was written, so that edits can be told."""

import fcntl
import json
import os
from pathlib import Path
from typing import Any

from dagward_airflow.importer.program import Program, Refusal
from dagward_airflow.names import LINKS_FILE, short_hash

WRITTEN, UNCHANGED, KEPT, BESIDE = "written", "unchanged", "kept", "beside"


def replace(path: Path, text: str, mode: int) -> None:
    """The daemon may be watching, and must never read half a file."""
    draft = path.with_name(f".{short_hash(path.name)}.draft")
    draft.unlink(missing_ok=True)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "w", encoding="utf-8") as file:
        file.write(text)
    draft.replace(path)


class Target:
    def __init__(self, path: Path, source: Path, program: Program) -> None:
        self.path = path
        self.source = source
        path.mkdir(parents=True, exist_ok=True)
        fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_EX)
        self.earlier: Any = {"folder": str(source), "files": {}, "dags": {}, "producers": []}
        try:
            self.earlier |= json.loads((path / LINKS_FILE).read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            pass
        except (ValueError, TypeError) as error:
            raise Refusal(f"{path / LINKS_FILE} is damaged ({error}); remove it, and import again") from None
        if self.earlier["folder"] != str(source) and os.path.exists(self.earlier["folder"]):
            raise Refusal(
                f"{path} has the DAGs of {self.earlier['folder']}; give --out a folder of its own, such as a subfolder"
            )
        self.checksums: dict[str, str] = dict(self.earlier["files"])
        has_files = any(path.rglob("*.y*ml"))
        self.files_by_id = (
            {each["id"]: Path(each["file"]) for each in program.check(path) if each.get("id")} if has_files else {}
        )

    def checksum_of(self, name: str) -> str | None:
        path = self.path / name
        return short_hash(path.read_text(encoding="utf-8-sig", errors="replace")) if path.is_file() else None

    def put(self, name: str, text: str, mode: int = 0o666, dag_id: str = "") -> str:
        """A file that has been edited, moved or deleted stays so. Anything new for it goes beside it."""
        path, new, present, recorded = (
            self.path / name,
            short_hash(text),
            self.checksum_of(name),
            self.checksums.get(name),
        )
        self.checksums[name] = new
        if present == new:
            return UNCHANGED
        is_elsewhere = self.files_by_id.get(dag_id, path) != path or path.is_symlink()
        if present == recorded and not is_elsewhere:
            replace(path, text, mode)
            return WRITTEN
        if recorded == new:
            return KEPT
        replace(path.with_name(name + ".new"), text, mode)
        return BESIDE

    def save_links(self, links: dict[str, Any]) -> None:
        """The files of DAGs that have not loaded this time are still there, and so are their links."""
        producers = [each for each in self.earlier["producers"] if each["dag"] not in links["dags"]]
        record = {"folder": str(self.source), "files": self.checksums, "dags": self.earlier["dags"] | links["dags"]}
        record["producers"] = producers + links["producers"]
        replace(self.path / LINKS_FILE, json.dumps(record, indent=1, ensure_ascii=False, default=str) + "\n", 0o666)
