"""Running a study's tasks: on this machine or a cluster, each saved as soon as it is done."""

import hashlib
import threading
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import joblib

import matlens
from matlens.forking import map_processes
from matlens.parallel import Progress
from matlens.storage.file_format import DAMAGE
from matlens.storage.records import read_content, read_header, write_records
from matlens.storage.safe_writing import replacing
from matlens.studies.cluster import ClusterError, spread_calls


@dataclass(frozen=True)
class Task:
    """``function(shared, *arguments)``. ``cost`` is its rough time, relative to other tasks.

    One that ``repeats`` another's code comes later, so that a first run compiles it only once.
    """

    name: str
    cost: float
    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    repeats: bool = False


class Runner:
    """Runs tasks on one shared input, reusing the results that ``checkpoints`` holds for it.

    A task's name must say all that sets it apart from other tasks on that input and settings.
    """

    def __init__(
        self,
        shared: Any,
        settings: Any,
        total_cost: float,
        checkpoints: Path | None,
        client: Any,
        progress: Progress | None,
    ) -> None:
        self._shared, self._total_cost = shared, total_cost
        self._checkpoints, self._client, self._progress = checkpoints, client, progress
        self._key = joblib.hash((shared, settings, _code_key()), "sha1") if checkpoints else ""
        self._cost_done = 0.0
        self._lock = threading.Lock()

    def run(self, tasks: list[Task]) -> dict[str, Any]:
        """Each task's result, by name."""
        results = {task.name: self._recall(task) for task in tasks}
        # The longest go first, so that the cores finish together.
        todo = [task for task in tasks if results[task.name] is None]
        todo.sort(key=lambda task: (task.repeats, -task.cost))
        if len(todo) < len(tasks):
            self._total_cost -= sum(task.cost for task in tasks if results[task.name] is not None)
            self._advance(f"Resumed: {len(tasks) - len(todo)} steps were already done", 0.0)

        def finish(number: int, result: Any) -> None:
            task = todo[number]
            results[task.name] = result
            if self._checkpoints:
                with replacing(self._path(task)) as file:
                    write_records(file, {"task": task.name}, result)
            self._advance(task.name, task.cost)

        if self._client is None:
            map_processes(lambda task: task.function(self._shared, *task.arguments), todo, finish)
            return results
        calls = [(task.function, task.arguments) for task in todo]
        try:
            spread_calls(calls, self._shared, self._client, finish)
        except ClusterError as error:
            fate = (
                f"The finished steps are kept in {self._checkpoints}, and the study resumes there."
                if self._checkpoints
                else "Only a study that is given a folder, with out=, keeps its finished steps."
            )
            raise ClusterError(f"{error} {fate}") from error
        return results

    def _advance(self, name: str, cost: float) -> None:
        with self._lock:
            self._cost_done += cost
            if self._progress:
                self._progress(name, min(self._cost_done / max(self._total_cost, 1e-9), 1.0))

    def _path(self, task: Task) -> Path:
        assert self._checkpoints is not None
        return self._checkpoints / hashlib.sha256((self._key + task.name).encode()).hexdigest()[:32]

    def _recall(self, task: Task) -> Any:
        if not self._checkpoints:
            return None
        try:
            with zipfile.ZipFile(self._path(task)) as archive:
                read_header(archive)
                return read_content(archive)
        except DAMAGE:
            return None


@cache
def _code_key() -> str:
    """Changes with the source or a numerical library, whose earlier work is then stale."""
    sources = sorted(Path(matlens.__file__).parent.rglob("*.py"))
    text = b"".join(path.read_bytes() for path in sources) + repr(versions()).encode()
    return hashlib.sha256(text).hexdigest()


def versions() -> dict[str, str]:
    """The versions that a result depends on."""
    from importlib.metadata import version
    from platform import python_version

    libraries = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "pymatgen-core")
    own = {"matlens": matlens.__version__, "python": python_version()}
    return own | {name: version(name) for name in libraries}
