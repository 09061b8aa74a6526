import csv
import os
import time

import distributed
import psutil
import pytest

import napari_asm as asm
from napari_asm.core.errors import Cancelled
from napari_asm.core.progress import silent
from napari_asm.workflows.parallel import cluster, local
from napari_asm.workflows.samples import bones, write_sample_project

TASKS = """
import os, time

def busy(item, progress):
    print("noise on standard output")
    end = time.thread_time() + 0.002
    while time.thread_time() < end:
        progress("", 0)
    time.sleep(0.02)
    return item, os.getpid()
"""


@pytest.fixture
def busy(tmp_path, monkeypatch):
    (tmp_path / "busy_task.py").write_text(TASKS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(local, "CHUNK_SECONDS", 0.004)
    return __import__("busy_task").busy


def test_results_stay_in_order_when_a_helper_joins_and_is_killed(busy):
    killed = None
    for number, (item, pid) in enumerate(local.run_on_cores(busy, range(20_000), 2)):
        assert item == number
        if killed is None and pid != os.getpid():
            psutil.Process(pid).kill()
            killed = number
        if killed is not None and number > killed + 30:
            break
    assert killed is not None


def test_no_helper_outlives_its_job_or_starts_for_a_small_one(busy):
    before = set(psutil.Process().children())
    for _ in local.run_on_cores(busy, range(20), 2):
        assert set(psutil.Process().children()) <= before
    results = local.run_on_cores(busy, range(20_000), 2)
    next(pid for _, pid in results if pid != os.getpid())
    results.close()
    assert set(psutil.Process().children()) <= before


def test_stopping_reaches_a_task_in_the_middle_of_its_item():
    stopped = []

    def endless(item, progress):
        try:
            while item:
                progress("", 0)
                time.sleep(0.001)
        except Cancelled:
            stopped.append(item)
            raise

    results = local.run_on_cores(endless, [0, 1], 2)
    next(results)
    time.sleep(0.1)
    results.close()
    assert stopped == [1]


@pytest.fixture(scope="module")
def dask():
    """A real scheduler with two worker processes, on this machine alone."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=100, **options) as running:
        yield running


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(dask, tmp_path):
    project = write_sample_project(bones(30), tmp_path / "project", n_accepted=6)
    model = asm.train(project, method="profiles", n_iterations=3)
    victims = [next(iter(dask.workers.values())).pid]

    def kill_one(message, fraction):
        if fraction > 0 and victims:
            psutil.Process(victims.pop()).kill()

    there = {"scheduler": dask.scheduler_address}
    asm.segment(model, project.path / "images", tmp_path / "local")
    asm.segment(model, project.path / "images", tmp_path / "dask", progress=kill_one, **there)
    files = [path.relative_to(tmp_path / "local") for path in (tmp_path / "local").glob("[lm]*/*")]
    assert not victims and len(files) == 60
    for file in [*files, "results.csv"]:
        assert (tmp_path / "dask" / file).read_bytes() == (tmp_path / "local" / file).read_bytes()
    with (tmp_path / "dask" / "results.csv").open() as table:
        assert all(row["status"] != "failed" for row in csv.DictReader(table))

    options = {"methods": [asm.Variant("profiles", {"n_iterations": 3})], "folds": 2}
    errors = [asm.evaluate(project, **options, **where).series[0].values("hausdorff_px") for where in ({}, there)]
    assert errors[0] == pytest.approx(errors[1])


def test_workers_that_cannot_see_the_folder_are_refused(dask, tmp_path):
    with pytest.raises(asm.InputError, match="cannot see"):
        list(cluster.run_on_cluster(print, [1], dask.scheduler_address, tmp_path / "absent", silent))
