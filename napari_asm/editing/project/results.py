"""Evaluation, shape analysis and agreement between readers, and whether they still hold.

Their workflows are slow to import, so each job does that on its own thread.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from napari_asm.core.errors import InputError
from napari_asm.core.methods import METHODS
from napari_asm.core.progress import Progress
from napari_asm.editing.project.background_training import BackgroundTrainer
from napari_asm.editing.project.long_jobs import run_batch
from napari_asm.io.files import file_stamp
from napari_asm.io.project.store import INDEX

SCHEMES: dict[str, dict[str, Any]] = {
    "5 folds": {"folds": 5},
    "10 folds": {"folds": 10},
    "Leave one out": {"folds": "loo"},
    "Hold out 30 %": {"holdout": 0.3},
}
Work = Callable[[Progress], Any]


class Results:
    """The latest `evaluation`, `analysis` and `agreement`: the workflows' own objects, or None."""

    def __init__(self, trainer: BackgroundTrainer) -> None:
        self.trainer, self.cases, self.project = trainer, trainer.cases, trainer.project
        self.evaluation: Any = None
        self.analysis: Any = None
        self.agreement: Any = None
        self._made: dict[str, tuple[Work, bool, object]] = {}

    @property
    def groups(self) -> list[str]:
        """What the cases can be grouped by, the likeliest first."""
        return sorted(self.project.attribute_names, key=lambda name: name != "group")

    def is_stale(self, kind: str) -> bool:
        """Whether the cases that the result of this kind came from have changed since."""
        return kind in self._made and self._made[kind][2] != self._inputs(self._made[kind][1])

    def evaluate(
        self, scheme: str, compare: bool = False, learning_curve: bool = False, unchanged_proposals: bool = False
    ) -> None:
        """Cross-validate the model's method. With `unchanged_proposals`, its own accepted outlines count as truth."""
        method, settings, project = self.trainer.method, self.trainer.settings, self.project
        others = [
            name for name, one in METHODS.items() if compare and name != method and one.ndim == METHODS[method].ndim
        ]
        options = {"include_proposals": unchanged_proposals, "learning_curve": learning_curve, **SCHEMES[scheme]}
        options["overwrite"] = True  # the folder is the workbench's own

        def work(progress: Progress) -> object:
            from napari_asm.workflows.evaluate.run import evaluate
            from napari_asm.workflows.evaluate.variants import Variant

            methods = [Variant(method, settings), *map(Variant, others)]
            return evaluate(project, project.inside("evaluation", ""), methods=methods, progress=progress, **options)

        self._run("evaluation", "Evaluating", work)

    def analyse(self, group: str | None = None, unaccepted: bool = False) -> None:
        """Analyse the accepted shapes, and with `unaccepted` the finished outlines that nobody has accepted too."""

        def work(progress: Progress) -> object:
            from napari_asm.workflows.analyse.run import analyse

            return analyse(self.project, group=group, include_proposals=unaccepted, progress=progress)

        self._run("analysis", "Analysing", work, unaccepted)

    def compare_readers(self, first: str, second: str) -> None:
        def work(_: Progress) -> object:
            from napari_asm.workflows.agreement import agreement

            return agreement(self.project, first, second)

        self._run("agreement", "Comparing the readers", work)

    def save_analysis(self, folder: Path) -> None:
        def write(analysis: Any, progress: Progress) -> None:
            from napari_asm.workflows.analyse.write import write_analysis

            write_analysis(analysis, folder, progress)

        self._save("analysis", write, folder)

    def save_agreement(self, folder: Path) -> None:
        def write(agreement: Any, _: Progress) -> None:
            from napari_asm.workflows.agreement import write_agreement

            write_agreement(agreement, folder)

        self._save("agreement", write, folder)

    def _save(self, kind: str, write: Callable[[Any, Progress], None], folder: Path) -> None:
        """What is saved is worked out anew, so that it is never older than the outlines."""
        if kind not in self._made:
            raise InputError(f"there is no {kind} to save yet")
        work, unaccepted, _ = self._made[kind]
        self._run(kind, f"Saving the {kind}", work, unaccepted, write, f"Saved in {folder}")

    def _run(
        self,
        kind: str,
        title: str,
        work: Work,
        unaccepted: bool = False,
        write: Callable[[Any, Progress], None] | None = None,
        notice: str = "",
    ) -> None:
        def run(progress: Progress) -> object:
            result = work(progress)
            import_module("napari_asm.workflows.figures")  # or the dock would wait for matplotlib
            if write:
                write(result, progress)
            return result

        def done(inputs: object, result: object) -> None:
            self._made[kind] = work, unaccepted, inputs
            setattr(self, kind, result)
            self.cases.jobs.tell(notice)

        run_batch(self.cases, title, run, partial(done, self._inputs(unaccepted)))

    def _inputs(self, unaccepted: bool) -> object:
        """What a result depends on: the judged outlines or all of them, the template, and the cases' facts."""
        summaries = (*self.cases.main.values(), *self.cases.summaries.values())
        revisions = {one.revision for one in summaries if one.origin and (unaccepted or one.status == "accepted")}
        return revisions, file_stamp(self.project.path / INDEX)
