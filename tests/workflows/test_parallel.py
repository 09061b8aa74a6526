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
from tests.support.batches import fatal_at_13


def test_an_item_that_ends_its_process_is_named_and_no_process_stays():
    results = list(local.run_on_processes(fatal_at_13, range(30), 2, lambda item: (-item, os.getpid())))
    assert [item for item, _ in results] == [-13 if item == 13 else item for item in range(30)]
    assert {pid for _, pid in results if psutil.pid_exists(pid)} == {os.getpid()}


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

    results = local.run_on_threads(endless, [0, 1], 2)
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
        list(cluster.run_on_cluster(print, [1], dask.scheduler_address, tmp_path / "absent", print, silent))


def test_an_item_that_kills_its_workers_does_not_end_the_job(dask, tmp_path):
    dask.scheduler.allowed_failures = 0
    run = cluster.run_on_cluster(fatal_at_13, range(16), dask.scheduler_address, tmp_path, lambda n: (-n, 0), silent)
    assert [item for item, _ in run] == [-13 if item == 13 else item for item in range(16)]
