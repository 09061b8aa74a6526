import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.backend_bases import MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import napari_asm as asm
from napari_asm.cli import run
from napari_asm.core.imaging.direction import reorientation
from napari_asm.core.shapes.annotation import Annotation, Outline
from napari_asm.io.project.case import Case
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.io.project.store import create_project
from napari_asm.workflows import figures
from napari_asm.workflows.figures.shapes import deformation_grid
from napari_asm.workflows.samples import bones, organs, write_sample_project

TEMPLATE = asm.Template((asm.Part("wedge", "closed", 3, (0, 1, 2), ("a", "b", "c")),))


def wedges(folder, heights=(3, 3.2, 3.4, 6, 6.2, 6.4), names=None, groups=("low", "Low ", "low", *["high"] * 3)):
    """Right triangles 4 mm wide, on pixels of 0.5 by 0.25 mm. Their images do not exist."""
    project, cases = create_project(folder, TEMPLATE), []
    for n, height in enumerate(heights):
        case = Case(names[n] if names else f"w{n}", ImageRef(f"{n}.png", f"{n}.png", str(n)), (), (0.5, 0.25), "mm")
        shape = np.array([[0, 16], [0, 0], [2 * height, 0]]) + 3 * n
        case = replace(case, attributes={"Group": groups[n]})
        cases.append(case.annotated(Annotation.from_shape(TEMPLATE, shape), "accepted"))
    project.add_cases(cases)
    return project


def read(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_measurements_are_physical_and_the_groups_part_on_the_first_mode(tmp_path):
    analysis = asm.analyse(wedges(tmp_path), angles=[("b", "a", "c")])
    row = analysis.rows()[0]
    assert (row["wedge_area_mm2"], row["wedge_perimeter_mm"], row["distance_wedge/a_wedge/c_mm"]) == (6, 12, 5)
    assert row["angle_wedge/b_wedge/a_wedge/c_deg"] == pytest.approx(np.degrees(np.arctan(3 / 4)))
    assert analysis.members() == {"high": [3, 4, 5], "low": [0, 1, 2]}
    assert (analysis.scores[:3, 0, None] * analysis.scores[3:, 0] < 0).all()
    a, b, c = analysis.group_means()["high"]
    assert np.linalg.norm(c - b) / np.linalg.norm(a - b) == pytest.approx(6.2 / 4, rel=0.01)


def test_the_command_writes_tables_and_figures_with_users_text_as_text(tmp_path, capsys):
    wedges(tmp_path / "p", names=["=1+1", "<b>x", "c", "d", "e", "f"])
    (tmp_path / "sexes.csv").write_text("Case;Sex\n=1+1;$\\bad{$\n<b>x;_m\nc;=2\n")
    out = tmp_path / "out"
    command = ["analyse", str(tmp_path / "p"), "-o", str(out), "--cases", str(tmp_path / "sexes.csv"), "--group", "sex"]
    assert run([*command, "--distance", "a, b"]) == 0
    assert "6 cases" in capsys.readouterr().out
    rows = read(out / "shape_measurements.csv")
    assert [(r["case"], r["group"]) for r in rows[:4]] == [
        ("'=1+1", "$\\bad{$"),
        ("<b>x", "_m"),
        ("c", "'=2"),
        ("d", "(none)"),
    ]
    assert [name for name in rows[0] if name.startswith("distance")] == ["distance_wedge/a_wedge/b_mm"]
    first = read(out / "shape_coordinates.csv")[0]
    assert float(first["wedge/a_x"]) > float(first["wedge/b_x"]) and float(first["wedge/c_y"]) > float(
        first["wedge/b_y"]
    )
    assert len(read(out / "shape_group_means.csv")) == len(list(out.glob("*.png"))) == len(list(out.glob("*.svg"))) == 4
    assert [row["term"] for row in read(out / "shape_tests.csv")] == ["sex", "log_centroid_size"]
    edited = (out / "shape_measurements.csv").read_text().replace("\n", ",mine\n")
    (out / "shape_measurements.csv").write_text(edited)
    assert run(command) == 1 and "--overwrite" in capsys.readouterr().err
    assert (out / "shape_measurements.csv").read_text() == edited


def test_proposals_count_only_when_asked_and_missing_landmarks_are_not_passed_off_as_given(tmp_path):
    project = wedges(tmp_path)
    shape = np.array([[0, 16], [0, 0], [np.nan, np.nan]])
    project.save_case(project.case("w0").annotated(Annotation.from_shape(TEMPLATE, shape, "proposal"), "proposed"))
    assert "w0" not in asm.analyse(project).names
    analysis = asm.analyse(project, include_proposals=True)
    row = analysis.rows()[0]
    assert (row["status"], row["missing_landmarks"]) == ("proposed", 1) and np.isnan(row["wedge_area_mm2"])
    assert np.isnan(next(analysis.coordinate_rows())["wedge/c_x"]) and np.isfinite(analysis.scores).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "sex"}, "no case has the attribute 'sex'; there are: Group"),
        ({"distances": [("a", "z")]}, "named 'z'"),
        ({"angles": [("a", "b")]}, "needs 3 landmarks"),
    ],
)
def test_mistakes_are_named(tmp_path, options, message):
    with pytest.raises(asm.InputError, match=message):
        asm.analyse(wedges(tmp_path), **options)


def test_one_case_is_too_few_and_a_users_table_is_not_replaced(tmp_path):
    with pytest.raises(asm.InputError, match="needs two"):
        asm.analyse(wedges(tmp_path / "one", [3]))
    (tmp_path / "shape_modes.csv").write_text("mine")
    with pytest.raises(asm.InputError, match="is your own"):
        asm.analyse(wedges(tmp_path / "p"), tmp_path)
    assert (tmp_path / "shape_modes.csv").read_text() == "mine"


def test_identical_shapes_have_no_modes_and_still_draw(tmp_path):
    analysis = asm.analyse(wedges(tmp_path, [3, 3]))
    assert "All have the same shape" in analysis.summary()
    for draw in figures.FIGURES.values():
        draw(analysis).savefig(io.BytesIO(), dpi=30)


def test_a_click_on_a_dot_names_its_case_once(tmp_path):
    analysis, canvas, picked = asm.analyse(wedges(tmp_path)), FigureCanvasAgg(Figure()), []
    canvas.mpl_connect("pick_event", lambda event: picked.append(figures.picked_case(event)))
    axes = figures.scores_figure(analysis, canvas.figure).axes[0]
    canvas.draw()
    for place in (analysis.scores[4, :2], analysis.scores[1, :2], (0, 0.05)):
        canvas.figure.pick(MouseEvent("button_press_event", canvas, *axes.transData.transform(place), 1))
    assert picked == ["w4", "w1"]


def test_the_appearance_figure_shows_each_levels_mean_profile():
    sample = bones(3)
    model = asm.train(sample.images, sample.shapes, template=sample.template, method="profiles", n_levels=2)
    levels = [stage for stage in model.stages if stage.name.startswith("Level")]
    for axes, level in zip(figures.appearance_figure(model, 5).axes, levels, strict=True):
        assert np.array_equal(axes.lines[0].get_ydata(), level.appearance.gaussians.mean[5])


def test_a_draft_and_an_excluded_case_are_left_out_and_named(tmp_path):
    project = wedges(tmp_path)
    project.save_case(project.case("w0").annotated(Annotation({"wedge": Outline(np.ones((1, 2)))}), "draft"))
    project.save_case(replace(project.case("w1"), status="excluded"))
    analysis = asm.analyse(str(tmp_path), include_proposals=True)
    assert analysis.names == ["w2", "w3", "w4", "w5"]
    assert analysis.notes == ["Left out as unfinished: w0.", "Left out as excluded: w1."]


def test_the_same_anatomy_gives_the_same_analysis_in_any_direction_and_unit(tmp_path):
    plain, stored = wedges(tmp_path / "plain"), create_project(tmp_path / "stored", TEMPLATE)
    units = [("mm", 1), ("um", 1e3), ("cm", 0.1)] * 2
    for case, direction, (unit, scale) in zip(plain.cases(), ["PL", "PR", "AL", "LP", "RA", "RP"], units, strict=True):
        turn = reorientation("PL", direction)
        size = tuple(scale * step for step in turn.of_sizes(case.pixel_size))
        outline = Annotation.from_shape(TEMPLATE, case.annotation.shape(TEMPLATE) @ turn.linear + 99)
        stored.add_cases(
            [replace(case, pixel_size=size, unit=unit, direction=direction).annotated(outline, "accepted")]
        )
    expected, found = asm.analyse(plain), asm.analyse(stored)
    assert np.allclose(found.space.coordinates, expected.space.coordinates)
    for rows in (asm.Analysis.rows, asm.Analysis.test_rows):
        assert rows(found) == [pytest.approx(row) for row in rows(expected)]


def test_size_is_not_tested_across_pixels_and_millimetres(tmp_path):
    project = wedges(tmp_path)
    project.describe_cases([replace(project.case("w0"), pixel_size=None, unit=None)])
    analysis = asm.analyse(project)
    assert [test.term for test in analysis.tests] == ["group"] and "Size is not tested" in analysis.summary()


def test_subjects_count_once_whatever_their_letter_case(tmp_path):
    project, subjects = wedges(tmp_path), ["P1", "p1", "P2", "P3", "p3 ", "P4"]
    project.describe_cases(replace(case, subject=own) for case, own in zip(project.cases(), subjects, strict=True))
    test = asm.analyse(project).tests[0]
    assert (test.n_subjects, test.df_residual, test.permuted) == (4, 2, "subjects")
    assert test.p == pytest.approx(1 / 3, abs=0.05)


@pytest.mark.parametrize("ndim", [2, 3])
def test_the_grid_passes_through_an_affine_change(ndim):
    rng = np.random.default_rng(0)
    mean, matrix, view = rng.normal(size=(9, ndim)), rng.normal(size=(ndim, ndim)), np.eye(ndim)[:, :2]
    lines, moves = deformation_grid(mean, mean @ matrix, view)
    assert len(lines) > 20 and np.allclose(np.vstack(moves), np.vstack(lines) @ matrix[:2, :2], atol=1e-6)


def test_the_modes_have_numbers_and_a_grid_in_the_themes_colour(tmp_path):
    with rc_context({"text.color": "#ff0000"}):
        axes = figures.modes_figure(asm.analyse(wedges(tmp_path))).axes[0]
    assert [(text.get_text(), text.get_color()) for text in axes.texts] == [(n, "#ff0000") for n in "123"]
    assert axes.collections[0].get_color()[0, :3].tolist() == [1, 0, 0]


def test_the_bland_altman_plot_has_the_bias_and_limits():
    axes = figures.bland_altman_figure([1, 2, 3], [2, 4, 6], "$area").axes[0]
    assert [line.get_ydata()[0] for line in axes.lines] == pytest.approx([3.96, 2, 0.04])
    assert axes.collections[0].get_offsets().tolist() == [[1.5, 1], [3, 2], [4.5, 3]]


def test_surfaces_are_analysed_measured_and_drawn(tmp_path):
    sample = organs(3)
    analysis = asm.analyse(write_sample_project(sample, tmp_path, 3))
    for row, labels in zip(analysis.rows(), sample.labels, strict=True):
        counted = np.count_nonzero(labels == 1) * np.prod(sample.pixel_size) / 1000
        assert row[f"{sample.template.parts[0].name}_volume_ml"] == pytest.approx(counted)
    assert analysis.space.coordinates.shape == (3, sample.template.n_landmarks, 3)
    figures.modes_figure(analysis, n_modes=1).savefig(io.BytesIO(), dpi=30)
