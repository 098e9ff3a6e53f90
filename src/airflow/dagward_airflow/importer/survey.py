"""Loads each file of the folder in a process of its own, so that one that hangs or exits harms no other."""

import copy
import os
import pickle
import re
import signal
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NoReturn

from airflow.configuration import conf
from airflow.utils.file import list_py_file_paths

from dagward_airflow.importer.dags import draft_of
from dagward_airflow.importer.drafts import LoadedFile
from dagward_airflow.importer.inherited import read_by_python
from dagward_airflow.importer.installation import Installation, LoadAnswers
from dagward_airflow.importer.source import Source, read_python
from dagward_airflow.loading import load_dags

OLD_NAME = r"((prev_|next_)?execution_date|(prev|next|yesterday|tomorrow)_ds(_nodash)?)"
# A file that has these loads in Airflow 3, and its tasks then fail.
ONLY_IN_2 = re.compile(rf"""^[^#\n]*(\{{\{{\s*{OLD_NAME}\b|(context|kwargs)\[['"]{OLD_NAME}['"]\])""", re.MULTILINE)
ONLY_IN_3 = re.compile(r"^\s*(from|import) airflow\.sdk\b", re.MULTILINE)


class PlainPickler(pickle.Pickler):
    """An id or a pool may be the member of an enum, whose class exists only in the child."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, str):
            return str, (str.__str__(value),)
        if isinstance(value, int):
            return int, (int(value),)
        module = (value if isinstance(value, type) else type(value)).__module__
        if module not in ("builtins", "copyreg", "datetime", LoadedFile.__module__):
            raise TypeError(f"one of its settings is a {type(value).__name__}, which a DAG file cannot have")
        return NotImplemented


def short_error(trace: str) -> str:
    """The last line of a traceback, with the last place that is not in a library."""
    places = [
        f"{path}:{line}"
        for path, line in re.findall(r'File "(/.*?)", line (\d+)', trace)
        if "site-packages" not in path
    ]
    return trace.strip().rpartition("\n")[2] + (f", at {places[-1]}" if places else "")


def describe(folder: Path, file: str, version: int, installation: Installation) -> LoadedFile:
    answers = LoadAnswers(installation)
    dags, errors = load_dags(folder, file, version, answers)
    loaded = LoadedFile(file, errors=[short_error(error) for error in errors])
    loaded.has_hung = any("AirflowTaskTimeout" in error for error in errors)
    if loaded.has_hung:
        loaded.errors = [f"it has not loaded within {conf.getfloat('core', 'dagbag_import_timeout'):g} seconds"]
    lookups = copy.deepcopy(answers.lookups)
    source = Source(folder, file, bool(lookups.connections or lookups.variables))
    lookups.environment = read_by_python(source.text)
    for dag_id, dag in sorted(dags.items()):
        try:
            loaded.dags.append(draft_of(dag, file, version, source, lookups))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            loaded.errors.append(
                f"{dag_id} could not be read: {error!r}, at {Path(place.filename).name}:{place.lineno}"
            )
    return loaded


def describe_in_child(result: IO[bytes], folder: Path, file: str, version: int, installation: Installation) -> NoReturn:
    try:
        os.setsid()
        for descriptor in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        try:
            PlainPickler(result).dump(describe(folder, file, version, installation))
        except BaseException as error:
            result.seek(0)
            pickle.dump(LoadedFile(file, errors=[repr(error)]), result)
        result.flush()
    finally:
        os._exit(0)


def ends_within(child: int, seconds: float) -> bool:
    """The child is not reaped, so that its id still names its group."""
    deadline = time.monotonic() + seconds
    while not os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def load(folder: Path, file: str, version: int, installation: Installation) -> LoadedFile:
    seconds = conf.getint("dag_processor", "dag_file_processor_timeout")
    with tempfile.TemporaryFile() as result:
        if (child := os.fork()) == 0:
            describe_in_child(result, folder, file, version, installation)
        try:
            has_ended = ends_within(child, seconds)
        finally:
            os.kill(child, signal.SIGKILL)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child, signal.SIGKILL)
            os.waitpid(child, 0)
        result.seek(0)
        if not has_ended:
            return LoadedFile(file, errors=[f"it has not loaded within {seconds} seconds"], has_hung=True)
        return (
            pickle.loads(data)
            if (data := result.read())
            else LoadedFile(file, errors=["it has ended Python as it loaded"])
        )


def load_folder(folder: Path, version: int | None, installation: Installation) -> tuple[list[LoadedFile], int]:
    """Gives the files, and the Airflow that has run them. If that is not known, a file that only 2 takes decides it."""
    files = sorted(os.path.relpath(path, folder) for path in list_py_file_paths(folder))
    texts = {file: read_python(folder / file) for file in files}
    version = version or installation.version or (3 if any(map(ONLY_IN_3.search, texts.values())) else None)
    loaded: list[LoadedFile] = []
    for file in files:
        is_new = bool(ONLY_IN_3.search(texts[file]))
        first = 2 if not is_new and (version == 2 or ONLY_IN_2.search(texts[file])) else 3
        found = load(folder, file, first, installation)
        if first == 3 and not is_new and found.errors and not found.has_hung:
            again = load(folder, file, 2, installation)
            # Once the old names are there, the error that is left is the one to mend.
            found = again if len(again.dags) >= len(found.dags) else found
        if version is None and any(dag.version == 2 for dag in found.dags):
            return load_folder(folder, 2, installation)
        loaded.append(found)
    return loaded, version or 3
