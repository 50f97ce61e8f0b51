"""All that one page shows: some runs, or a sweep and its runs."""

import os
import threading
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from hopscope.analyse.run import Run
from hopscope.errors import InputError
from hopscope.model.sweep_names import RUNS, is_sweep
from hopscope.present import findings
from hopscope.present.answers import Answer
from hopscope.present.questions import Questions
from hopscope.present.sweep_folder import sweep_contents
from hopscope.store.manifest import FILE_NAME
from hopscope.system.version import VERSION

MAX_RUNS = 24

AnyRun = Run | str | PathLike[str]


def _text(path: str | PathLike[str]) -> str:
    return os.fsencode(path).decode(errors="replace")


def short_names(paths: Sequence[str | PathLike[str]]) -> list[str]:
    """Without the folders that all have in common."""
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100, it keeps a link's name
    common = os.path.commonpath([path.parent for path in whole])
    return [_text(path.relative_to(common)) for path in whole]


class Site:
    """Runs go by their short names. Any thread may ask."""

    def __init__(self, runs: AnyRun | Sequence[AnyRun], kind: type[Run] = Run) -> None:
        given = [runs] if isinstance(runs, Run | str | PathLike) else runs
        if not 1 <= len(given) <= MAX_RUNS:
            raise InputError(f"a page takes 1 to {MAX_RUNS} runs, and not {len(given):,}")
        folders = [run.folder if isinstance(run, Run) else Path(run) for run in given]
        self.title, self._kind = ", ".join(short_names(folders)), kind
        self.sweep: Answer | None = None
        self._questions: dict[str, tuple[str, Questions]] = {}
        self._lock = threading.Lock()
        if sweeps := list(filter(is_sweep, folders)):
            if len(folders) > 1:
                raise InputError(f"{sweeps[0]}: a sweep has a page of its own, so give it alone")
            self.sweep = sweep_contents(folders[0]) | {"folder": _text(folders[0])}
            self.folders = {r["run"]: folders[0] / RUNS / r["run"] for r in self.sweep["runs"]}
        else:
            self.folders = dict(zip(short_names(folders), folders, strict=True))
            for name in self.folders:
                self.questions(name)

    def version(self, name: str) -> str:
        """It changes whenever that run does."""
        try:
            status = (self.folders[name] / FILE_NAME).stat()
        except OSError:
            return "gone"
        return f"{status.st_ino}-{status.st_mtime_ns}-{status.st_size}"

    def questions(self, name: str) -> Questions:
        if name not in self.folders:
            raise InputError(f"this page has no run {name!r}")
        with self._lock:
            version, known = self.version(name), self._questions.pop(name, None)
            if known is None or known[0] != version:
                known = version, Questions(self.folders[name], self._kind)
            self._questions[name] = known
            if len(self._questions) > MAX_RUNS:  # The one that was asked longest ago goes.
                del self._questions[next(iter(self._questions))]
            return known[1]

    def prepare(self) -> None:
        """Works out the first screen, while the user opens the browser."""
        for name in self.folders if self.sweep is None else ():
            self.questions(name).ask("summary", None, {"brief": "1"})

    def comparison(self, names: Sequence[str]) -> Answer:
        summaries = {name: self.questions(name).ask("summary") for name in names}
        return {"sentences": findings.comparison(summaries)}

    def description(self) -> Answer:
        folders = [[name, _text(folder)] for name, folder in self.folders.items()]
        return {
            "title": self.title,
            "version": VERSION,
            "folders": folders,
            "sweep": self.sweep,
            "most_runs": MAX_RUNS,
        }
