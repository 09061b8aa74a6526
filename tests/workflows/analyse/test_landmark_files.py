import io
import json

import numpy as np
import pytest
from scipy.spatial import procrustes

import napari_asm as asm
from napari_asm.workflows.figures import FIGURES

RNG = np.random.default_rng(0)
SKULLS = RNG.normal(0, 10, (7, 3)) + RNG.normal(0, 0.4, (5, 7, 3))
SKULLS = np.array([asm.Pose((1, 2, 3), 1, RNG.uniform(0, 180), RNG.normal(size=3)).apply(one) for one in SKULLS])
"""In LPS millimetres."""


def lines(points, form):
    return "".join(form.format(*point, n=number) + "\n" for number, point in enumerate(points, 1))


def markups(folder):
    for number, skull in enumerate(SKULLS):
        points = [{"label": f"F-{n}", "position": point.tolist()} for n, point in enumerate(skull, 1)]
        content = {"markups": [{"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": points}]}
        (folder / f"s{number}.mrk.json").write_text(json.dumps(content))
    return folder


def fiducials(folder):
    head = "# Markups fiducial file version = 4.11\n# CoordinateSystem = RAS\n"
    head += "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
    for number, skull in enumerate(SKULLS * (-1, -1, 1)):
        (folder / f"s{number}.fcsv").write_text(head + lines(skull, "{n},{},{},{},0,0,0,1,1,1,0,F-{n},,"))
    return sorted(folder.iterdir())


def tps(folder):
    blocks = (f"LM3=7\n{lines(2 * skull, '{} {} {}')}ID=s{n}\nSCALE=0.5\n" for n, skull in enumerate(SKULLS))
    (folder / "all.tps").write_text("".join(blocks))
    return folder / "all.tps"


def wide_table(folder):
    head = ",".join(["case", "sex", *(f"{axis}{n}" for n in range(1, 8) for axis in "xyz")])
    rows = (",".join([f"s{n}", "mf"[n % 2], *map(str, skull.ravel())]) for n, skull in enumerate(SKULLS))
    (folder / "all.csv").write_text("\n".join([head, *rows]))
    return folder / "all.csv"


@pytest.mark.parametrize("write", [markups, fiducials, tps, wide_table])
def test_3d_landmarks_need_no_images(tmp_path, write):
    analysis = asm.analyse(write(tmp_path))
    assert analysis.names == ["s0", "s1", "s2", "s3", "s4"] and not analysis.notes
    size = next(value for name, value in analysis.rows()[0].items() if "centroid_size" in name)
    assert size == pytest.approx(np.linalg.norm(SKULLS[0] - SKULLS[0].mean(axis=0)))
    apart = np.linalg.norm(analysis.scores[0] - analysis.scores[1])
    assert apart == pytest.approx(procrustes(*SKULLS[:2])[2] ** 0.5, rel=0.01)
    written = np.array(list(next(analysis.coordinate_rows()).values())[1:]).reshape(7, 3)
    assert np.linalg.det(written.T @ (SKULLS[0] - SKULLS[0].mean(axis=0))) > 0  # not mirrored


def test_a_table_gives_groups_and_3d_shapes_are_drawn(tmp_path):
    analysis = asm.analyse(wide_table(tmp_path), group="sex")
    assert analysis.members() == {"f": [1, 3], "m": [0, 2, 4]}
    assert len(FIGURES["Modes"](analysis, n_modes=1).axes) == 4
    FIGURES["Group means"](analysis).savefig(io.BytesIO(), dpi=30)


def test_a_file_that_cannot_be_used_is_named(tmp_path):
    (markups(tmp_path) / "s4.mrk.json").write_text("{")
    analysis = asm.analyse(tmp_path)
    assert len(analysis.names) == 4 and "s4.mrk.json" in analysis.summary()
    with pytest.raises(asm.InputError, match=r"s4\.mrk\.json"):
        asm.analyse(sorted(tmp_path.iterdir()))


@pytest.mark.real_data
def test_the_salamanders_have_the_published_anova(shared):
    path = shared / "data" / "salamanders" / "landmarks.csv"
    (species, size), (site, _) = (asm.analyse(path, group=group).tests for group in ("species", "site"))
    assert [test.ss for test in (species, site, size)] == pytest.approx([0.029258, 0.064375, 0.008894], abs=1e-6)
    assert [test.f for test in (species, site, size)] == pytest.approx([6.630, 18.453, 1.797], abs=1e-3)
    assert species.ss / species.r2 == pytest.approx(0.196940, abs=1e-6)
