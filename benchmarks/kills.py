"""Kill saves, imports and batches at random moments, and check that nothing is lost.

python -m benchmarks.kills [--kills 200]
"""

import argparse
import multiprocessing
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

import napari_asm as asm
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.workflows.importing.run import import_annotations
from napari_asm.workflows.samples import bones, write_sample_project
from napari_asm.workflows.segment.run import segment

N_CASES, N_ACCEPTED = 12, 4
Tell = Callable[[object], None]


@dataclass(frozen=True)
class Job:
    """`check` gets the folder, an uninterrupted run's folder, and what `work` told before it was killed."""

    work: Callable[[Path, Tell], None]
    check: Callable[[Path, Path, list[object]], None]


def save(folder: Path, tell: Tell) -> None:
    """Accept the empty cases, save the accepted ones again, and rewrite the index and the model meanwhile."""
    project, model = asm.open_project(folder / "project"), asm.load_model(folder / "new.asm")
    for case in project.cases():
        drawn = Annotation.from_shape(model.template, model.shape_model.placed_mean, "drawn")
        project.save_case(case.annotated(case.annotation or drawn, "accepted"))
        tell(case.id)
        project.describe_cases([case])
        asm.save_model(model, folder / "old.asm")


def check_save(folder: Path, whole: Path, told: list[object]) -> None:
    assert set(told) <= set(accepted(folder, whole))
    asm.load_model(folder / "old.asm")
    save(folder, lambda _: None)


def import_(folder: Path, tell: Tell) -> None:
    import_annotations(folder / "more", folder / "outlines" / "landmarks", folder / "project", accept_all=True)


def check_import(folder: Path, whole: Path, told: list[object]) -> None:
    if len(accepted(folder, whole)) < N_ACCEPTED + N_CASES:
        import_(folder, print)
    assert len(accepted(folder, whole)) == N_ACCEPTED + N_CASES


def batch(folder: Path, tell: Tell) -> None:
    """Into a folder that holds another model's results."""
    assert not segment(folder / "new.asm", folder / "more", folder / "outlines").n_failed


def check_batch(folder: Path, whole: Path, told: list[object]) -> None:
    batch(folder, print)
    results = [
        {path.name: path.read_bytes().replace(bytes(root), b"") for path in root.glob("outlines/[!.]*/*")}
        for root in (folder, whole)
    ]
    assert results[0] == results[1]
    assert len(asm.review_project(folder / "outlines")) == N_CASES


JOBS = {"saves": Job(save, check_save), "imports": Job(import_, check_import), "batches": Job(batch, check_batch)}


def accepted(folder: Path, whole: Path) -> list[str]:
    """The accepted cases, each checked against the uninterrupted run's. The first four were so before the job."""
    project, reference = (asm.open_project(root / "project") for root in (folder, whole))
    cases = [case for case in project.cases() if case.status == "accepted"]
    for case in cases:
        expected = reference.case(case.id).annotation
        assert case.annotation and expected and project.template
        np.testing.assert_array_equal(case.annotation.shape(project.template), expected.shape(project.template))
        project.load_plane(case)
    assert [case.id for case in cases[:N_ACCEPTED]] == reference.case_ids[:N_ACCEPTED]
    return [case.id for case in cases]


def set_up(folder: Path) -> None:
    project = write_sample_project(bones(N_CASES), folder / "project", N_ACCEPTED)
    write_sample_project(bones(N_CASES, seed=1), folder / "other", 0)
    (folder / "more").mkdir()
    for path in (folder / "other" / "images").iterdir():
        path.rename(folder / "more" / f"more_{path.name}")
    for name, n_iterations in (("old.asm", 1), ("new.asm", 2)):
        asm.save_model(asm.train(project, method="profiles", n_levels=1, n_iterations=n_iterations), folder / name)
    segment(folder / "old.asm", folder / "more", folder / "outlines")


def child(name: str, folder: Path, pipe: Connection) -> None:
    """Do the job once elsewhere, so that the kill falls in the work and not in loading libraries."""
    JOBS[name].work(Path(shutil.copytree(folder, folder.with_name(f"{folder.name} warm"))), lambda _: None)
    pipe.send("started")
    began = time.perf_counter()
    JOBS[name].work(folder, pipe.send)
    pipe.send(time.perf_counter() - began)


def run(name: str, start: Path, folder: Path, kill_after: float | None) -> list[object]:
    """What the job told. If it finished, the last item is its duration."""
    context = multiprocessing.get_context(None if "forkserver" in multiprocessing.get_all_start_methods() else "spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=child, args=(name, Path(shutil.copytree(start, folder)), sender))
    process.start()
    sender.close()
    receiver.recv()
    process.join(kill_after)
    assert process.exitcode in (None, 0), f"{name} failed by itself"
    process.kill()
    process.join()
    told = []
    try:
        while True:
            told.append(receiver.recv())
    except (EOFError, OSError):
        return told


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="not needed: the images are generated")
    parser.add_argument("--kills", type=int, default=200)
    n_kills, rng = parser.parse_args().kills, np.random.default_rng(0)
    if "forkserver" in multiprocessing.get_all_start_methods():
        multiprocessing.set_start_method("forkserver")
        multiprocessing.set_forkserver_preload([import_annotations.__module__, segment.__module__, "numba"])
    print("| Killed during | Kills | Recovered with nothing lost |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        set_up(start := Path(scratch, "start"))
        for number, (name, job) in enumerate(JOBS.items()):
            seconds = float(str(run(name, start, whole := Path(scratch, name), None)[-1]))
            wanted, survived = len(range(number, n_kills, len(JOBS))), 0
            while survived < wanted:
                with tempfile.TemporaryDirectory(dir=scratch) as place:
                    told = run(name, start, Path(place, "run"), rng.uniform(0, seconds))
                    if told and isinstance(told[-1], float):  # it finished first, so this was no kill
                        seconds = told[-1]
                        continue
                    job.check(Path(place, "run"), whole, told)
                    survived += 1
            print(f"| {name} | {wanted} | {survived} |")


if __name__ == "__main__":
    main()
