import datetime
import unicodedata
from dataclasses import replace
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.core.errors import InputError
from napari_asm.io.names import image_names
from napari_asm.io.project.case import CaseInfo
from napari_asm.io.project.image_ref import ImageRef
from napari_asm.io.tables.case_table import CaseFacts, CaseTable, read_case_table
from napari_asm.io.tables.matching import CaseNames
from napari_asm.io.tables.text import read_text
from napari_asm.io.tables.write import write_table


def images(*files):
    paths = [Path("/data/images", file) for file in files]
    return [CaseNames(name, name, path.as_posix()) for name, path in zip(image_names(paths), paths, strict=True)]


def match(rows, cases):
    return CaseTable(Path("cases.csv"), {row: CaseFacts(row) for row in rows}).match(cases)


def given_rows(rows, cases):
    return {case: facts.subject for case, facts in match(rows, cases).facts.items()}


@pytest.mark.parametrize(
    ("rows", "files", "expected"),
    [
        (["p1/scan.png"], ["p1/scan.png", "p2/scan.png"], {"p1/scan": "p1/scan.png"}),
        (["images\\P2\\Scan"], ["p1/scan.png", "p2/scan.png"], {"p2/scan": "images\\P2\\Scan"}),
        (["p1/scan.png", "b"], ["p2/scan.png", "b.png"], {"b": "b"}),
        (["1.png"], ["1.png", "01.png"], {"1": "1.png"}),
        (["1"], ["1.png", "01.png"], {"1": "1"}),
        (["1.png", "2"], ["01.png", "02.png"], {"02": "2"}),
        (["a.png"], ["a.png", "a.tif"], {"a_png": "a.png"}),
        (["a.jpg", "b.jpg", "b.png"], ["a.png", "b.png"], {"a": "a.jpg", "b": "b.png"}),
        (["fish"], ["fish.png", "fish_specimen1.png", "fish_plane2.png"], {"fish": "fish"}),
        (["fish.left", "b"], ["fish.png", "b.png"], {"b": "b"}),
        (["D:\\old\\p1\\a.png", "D:\\old\\p3\\b.png"], ["p1/a.png", "p2/b.png"], {"a": "D:\\old\\p1\\a.png"}),
    ],
)
def test_a_row_goes_to_its_own_image_alone(rows, files, expected):
    assert given_rows(rows, images(*files)) == expected


NAMES = st.sampled_from(
    [f"{f}{s}{x}" for f in ("", "p/", "q/", "q/p/") for s in ("1", "01", "a") for x in (".png", ".tif")]
)


@given(st.sets(NAMES, min_size=1), st.sets(NAMES, min_size=1))
def test_colliding_names_never_share_a_row(files, named):
    files = sorted(files)
    cases, rows = images(*files), [f"images/{file}" for file in files if file in named]
    if rows:
        expected = {case.id: f"images/{file}" for case, file in zip(cases, files, strict=True) if file in named}
        assert given_rows(rows, cases) == expected


def test_what_is_left_over_is_named():
    matching = match(["a", "typo"], images("a.png", "b.png"))
    assert matching.notes == ["1 cases have no row: b", "1 rows name no case: typo"]
    with pytest.raises(InputError, match=r"cases.csv: names none of the cases \(a\); its rows are typo"):
        match(["typo"], images("a.png"))
    with pytest.raises(InputError, match=r"'scan.png' fits both .*p1/scan.png and .*p2/scan.png"):
        match(["scan.png"], images("p1/scan.png", "p2/scan.png"))


def test_rows_name_specimens_planes_and_their_image():
    plate = [CaseNames("p", "p", "/p.png", "MUS-1"), CaseNames("p_specimen2", "p", "/p.png", "MUS-2")]
    assert given_rows(["mus-2", "MUS-1"], plate) == {"p": "MUS-1", "p_specimen2": "mus-2"}
    assert given_rows(["p.png"], plate) == {"p": "p.png", "p_specimen2": "p.png"}
    rows = {"s": CaseFacts("one", (2, 2), "mm"), "s_plane1": CaseFacts(attributes={"phase": "systole"})}
    facts = CaseTable(Path(), rows).match([CaseNames(f"s_plane{n}", "s", "/s.tif") for n in (0, 1)]).facts
    assert facts == {"s_plane0": rows["s"], "s_plane1": CaseFacts("one", (2, 2), "mm", {"phase": "systole"})}


def test_a_digitisers_counter_is_not_taken_for_an_images_number():
    cases = [CaseNames(str(n + 1), str(n + 1), f"/{n + 1}.png", str(n)) for n in range(3)]
    assert given_rows(["0", "1", "2", "3"], cases) == {"1": "1", "2": "2", "3": "3"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_encodings_and_spellings_of_a_subject(tmp_path, encoding):
    (path := tmp_path / "c.csv").write_text("case;patient;site;µm per pixel\na;P1;Köln €5;2,5\nb;p1;Peña;\n", encoding)
    assert read_case_table(path).rows == {
        "a": CaseFacts("P1", (2.5, 2.5), "um", {"site": "Köln €5"}),
        "b": CaseFacts("P1", attributes={"site": "Peña"}),
    }


def test_a_workbook_is_read_from_the_sheet_that_holds_the_table(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "c.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Spring 2020")
        sheet = book.add_worksheet("Cases")
        sheet.write_row(2, 1, ["id", "pixel_size_mm", "note, free", "date"])
        sheet.write_row(3, 1, [7, 1.234, "a;b,c\td"])
        sheet.write_datetime(3, 4, datetime.date(2020, 3, 1), book.add_format({"num_format": "dd.mm.yyyy"}))
    attributes = {"note, free": "a;b,c\td", "date": "2020-03-01"}
    assert read_case_table(path).rows == {"7": CaseFacts(None, (1.234, 1.234), "mm", attributes)}


def test_a_written_workbook_keeps_text_as_text(tmp_path):
    write_table(path := tmp_path / "c.xlsx", [{"case": "007", "note": "=1+1", "n": 2, "gap": float("nan")}])
    assert read_case_table(path).rows == {"007": CaseFacts(attributes={"note": "=1+1", "n": "2"})}


def test_refusals_name_the_true_cause(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "id")
        sheet.write("XFD1000000", "stray")
    for name in ("c.xlsx", "c.xls", "c.csv"):
        (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0\0\0")
    for name, cause in {
        "far.xlsx": "XFD1000000",
        "c.xlsx": "password",
        "c.xls": "as .xlsx",
        "c.csv": "not text",
    }.items():
        with pytest.raises(InputError, match=cause):
            read_case_table(tmp_path / name)


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "c.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["image", "a", "b"])
        sheet.write(0, 1, "patient")
        sheet.merge_range(1, 1, 2, 1, "P1")
    assert read_case_table(path).rows == {"a": CaseFacts("P1"), "b": CaseFacts("P1")}


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r\u00a0\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_unicode_text_is_read_as_it_was_written(tmp_path, text, encoding):
    (path := tmp_path / "a.txt").write_bytes(f"#{text}".encode(encoding))
    assert read_text(path) == unicodedata.normalize("NFC", f"#{text}")


def test_a_volumes_row_gives_its_slice_spacing_or_leaves_it(tmp_path):
    (path := tmp_path / "c.csv").write_text("case,pixel size,pixel depth,unit\na,500,2000,microns\nb,500,,µm\n")
    cases = [CaseInfo(name, ImageRef(name, f"/{name}", ""), (), (3, 1, 1), "mm", volume=True) for name in "ab"]
    described = list(map(read_case_table(path).match(cases).apply, cases))
    assert [(case.pixel_size, case.unit) for case in described] == [((2000, 500, 500), "um"), ((3000, 500, 500), "um")]


def test_a_planes_row_gives_the_spacing_of_its_stack(tmp_path):
    (path := tmp_path / "c.csv").write_text("image,pixel_size_mm,slice_spacing_mm\na,1.5,8\n")
    case = CaseInfo("a_plane1", ImageRef("a", "/a", ""), (1,), image_name="a")
    described = read_case_table(path).match([case]).apply(case)
    assert (described.pixel_size, described.slice_spacing, described.unit) == ((1.5, 1.5), 8, "mm")


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("µm/pixel", (4, "um")),
        ("Pixel size (mm/px)", (4, "mm")),
        ("pixel size in microns", (4, "um")),
        ("pixels_per_mm", (0.25, "mm")),
        ("scale (px/cm)", (0.25, "cm")),
        ("scale", None),
        ("mm", None),
    ],
)
def test_the_ways_to_name_a_pixel_size(tmp_path, title, expected):
    (path := tmp_path / "c.csv").write_text(f"case,{title}\na,4\n", "utf-8")
    (facts,) = read_case_table(path).rows.values()
    assert (facts.pixel_size and (facts.pixel_size[0], facts.unit)) == expected


def test_a_slice_spacing_alone_joins_the_cases_own_pixel_size(tmp_path):
    (path := tmp_path / "c.csv").write_text("image,slice spacing (mm)\na,0.002\n")
    plane = CaseInfo("a", ImageRef("a", "/a", ""), (1,), (0.5, 0.5), "um")
    matching = read_case_table(path).match([plane])
    assert matching.apply(plane) == replace(plane, slice_spacing=2)
    assert matching.apply(replace(plane, volume=True, pixel_size=(1, 0.5, 0.5))).pixel_size == (2, 0.5, 0.5)
    with pytest.raises(InputError, match="needs one beside the slice spacing"):
        matching.apply(replace(plane, pixel_size=None))
