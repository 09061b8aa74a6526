import csv
import os
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

import napari_asm as asm
from napari_asm.core.methods.classic.optimal_features.features import FeatureBank
from napari_asm.core.methods.classic.training_samples import CanvasSet
from napari_asm.core.shapes.annotation import Annotation
from napari_asm.io.project.store import Project
from napari_asm.workflows.samples import bones, write_sample_project

SCRIPT = "<script>document.title='run'</script>$^$"
SAMPLE = replace(bones(8), names=[f"case {n}" for n in range(8)])
QUICK = asm.Variant("profiles", {"n_levels": 3, "n_iterations": 3})


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def annotation(number, origin="drawn", shift=0.0):
    return Annotation.from_shape(SAMPLE.template, SAMPLE.shapes[number] + shift, origin)


@pytest.fixture
def project(tmp_path):
    return write_sample_project(SAMPLE, tmp_path / "project", n_accepted=8)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """Two settings, a second observer 5 pixels off, a learning curve, and names that look like markup."""
    from napari_asm.io.project.store import create_project

    folder = tmp_path_factory.mktemp("full")
    cases = list(write_sample_project(SAMPLE, folder / "source", 8).cases())
    project = create_project(folder / "project", SAMPLE.template)
    names = ["<b>x", "=1+1", *SAMPLE.names[2:]]
    project.add_cases(
        replace(case, id=name, image=project.image_ref(folder / "source" / case.image.relative)).annotated(
            annotation(number, shift=np.array([3, 4])), "accepted", observer=SCRIPT
        )
        for number, (name, case) in enumerate(zip(names, cases, strict=True))
    )
    options = {"methods": [QUICK], "vary": {"n_modes": [0, 4]}, "folds": 2, "learning_curve": True}
    return asm.evaluate(project, folder / "report", choose=folder / "best.asm", **options)


def test_each_case_is_scored_by_a_model_trained_without_it(tmp_path):
    result = asm.evaluate(write_sample_project(SAMPLE, tmp_path, n_accepted=4), methods=[QUICK], folds="loo")
    shapes = [shape.round(3) for shape in SAMPLE.shapes]
    model = asm.train(SAMPLE.images[1:4], shapes[1:4], template=SAMPLE.template, method="profiles", **QUICK.settings)
    errors = np.hypot(*(model.fit(SAMPLE.images[0]).landmarks - shapes[0]).T)
    row = next(row for row in result.case_rows() if row["case"] == "case 0")
    assert (row["mean_point_error_px"], row["max_point_error_mm"]) == pytest.approx((errors.mean(), errors.max() / 2))
    worst_first = [row["mean_boundary_error_px"] for row in result.case_rows()]
    assert worst_first == sorted(worst_first, reverse=True)


def test_subjects_stay_together_and_proposals_stay_out(project):
    project.describe_cases(replace(case, subject=f"s{n // 2}") for n, case in enumerate(project.cases()))
    project.save_case(project.case("case 7").annotated(annotation(7, "proposal"), "accepted"))
    result = asm.evaluate(project, methods=[QUICK], folds=3)
    assert len({(row["subject"], row["fold"]) for row in result.case_rows()}) == 4
    assert len(result.case_rows()) == 7 and "Left out: 1" in result.summary() and "7 imported" in result.summary()
    included = asm.evaluate(str(project.path), methods=[QUICK], holdout=0.25, include_proposals=True)
    assert len(included.case_rows()) == 2 and "1 accepted as proposed" in included.summary()


def test_missing_landmarks_are_left_out_of_the_scores(project, tmp_path):
    shift = np.zeros((48, 2))
    shift[[0, 1, *range(32, 48)]] = np.nan
    project.save_case(project.case("case 0").annotated(annotation(0, shift=shift), "accepted"))
    result = asm.evaluate(project, tmp_path / "report", methods=[QUICK], folds=2)
    row = next(row for row in result.case_rows() if row["case"] == "case 0")
    assert np.isnan(row["overlap"]) and np.isfinite(row["hausdorff_px"])


@pytest.mark.parametrize("variant", [QUICK, asm.Variant("optimal-features", {"n_levels": 2, "max_features": 2})])
def test_each_image_is_read_and_sampled_once(project, monkeypatch, variant):
    reads, samples, load, sample = Counter(), Counter(), Project.load_plane, CanvasSet.sample

    def counted(self, cases, key, take, progress):
        def counting(image, shape):
            samples[shape.tobytes(), key] += 1
            return take(image, shape)

        return sample(self, cases, key, counting, progress)

    monkeypatch.setattr(Project, "load_plane", lambda self, case: (reads.update([case.id]), load(self, case))[1])
    monkeypatch.setattr(CanvasSet, "sample", counted)
    banks, compute = [], FeatureBank.compute
    monkeypatch.setattr(FeatureBank, "compute", lambda self, pixels: (banks.append(1), compute(self, pixels))[1])
    asm.evaluate(project, methods=[variant], folds=3)
    assert len(banks) == (8 if variant.method == "optimal-features" else 0)
    assert set(reads.values()) == set(samples.values()) == {1}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"folds": 1}, "from 2"),
        ({"holdout": 20}, "between 0 and 1"),
        ({"methods": ["nope"]}, "no method"),
        ({"methods": [QUICK], "vary": {"nope": [1]}}, "no setting 'nope'"),
        ({"methods": [QUICK], "vary": {"n_levels": [2, -1]}}, "n_levels"),
    ],
)
def test_mistakes_are_named(project, options, cause):
    with pytest.raises(asm.InputError, match=cause):
        asm.evaluate(project, **{"methods": [QUICK]} | options)


def test_one_subject_cannot_be_split(project):
    project.describe_cases(replace(case, subject="only") for case in project.cases())
    with pytest.raises(asm.InputError, match="one subject"):
        asm.evaluate(project, methods=[QUICK])


def test_the_users_tables_are_not_replaced(project, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(asm.InputError, match=r"scores\.csv"):
        asm.evaluate(project, tmp_path, methods=[QUICK])
    assert (tmp_path / "scores.csv").read_text() == "mine"


def test_tables(full):
    folder = full.report.parent
    scores = [row for row in rows(folder / "scores.csv") if row["part"] == "(all)"]
    assert [row["case"] for row in scores[:2]] == ["<b>x", "'=1+1"]
    observer = [float(row["mean_point_error_mm"]) for row in scores if row["kind"] == "observer"]
    assert observer == pytest.approx([2.5] * 8, abs=1e-3)
    first, second = ([float(row["overlap"]) for row in scores if row["method"] == v.label] for v in full.variants)
    assert float(rows(folder / "comparisons.csv")[0]["p"]) == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert float(rows(folder / "summary.csv")[0]["sd"]) == pytest.approx(np.std(first, ddof=1))
    assert [float(row["n_train"]) for row in rows(folder / "learning_curve.csv")] == [2, 4]


def test_the_best_setting_is_trained_on_all_cases(full):
    model = asm.load_model(full.report.parents[1] / "best.asm")
    assert (model.settings["n_modes"], model.n_cases) == (4, 8)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = Counter(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text.append(data.strip())


def check_page(html):
    page = Page(html)
    assert {"<b>x", "=1+1", f"observer {SCRIPT}", "Evaluation of project"} <= set(page.text)
    assert (page.tags["b"], page.tags["script"], page.tags["figure"], page.tags["img"]) == (0, 0, 8, 12)
    assert all(link.startswith("data:") for link in page.links)


def test_the_report_is_self_contained_and_names_stay_text(full):
    check_page(full.report.read_text("utf-8"))


BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome on the PATH")
def test_the_report_in_a_browser(full, tmp_path):
    from PIL import Image

    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags += ["--dump-dom", f"--screenshot={tmp_path / 'page.png'}", "--window-size=1200,900"]
    shown = subprocess.run([BROWSER, *flags, full.report.as_uri()], capture_output=True, timeout=120, check=True)
    check_page(shown.stdout.decode())
    red, _, blue = np.array(Image.open(tmp_path / "page.png").convert("RGB"), int).transpose(2, 0, 1)
    assert (blue > red + 70).sum() > 200, "the first plot's points are drawn"
