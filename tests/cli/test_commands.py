import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import napari_asm as asm
from napari_asm import cli
from napari_asm.cli.console import say
from napari_asm.core.methods import METHODS

QUICK = "--method profiles --set n-levels=1"


@pytest.fixture
def command(folder, monkeypatch, capsys):
    """Runs a line in `folder`, and gives its status, output and errors."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr("napari_asm.cli.console.LOG_SECONDS", 1000)
    return lambda line, *words: (cli.run([*line.split(), *words]), *capsys.readouterr())


@pytest.mark.parametrize("name", ["", *typer.main.get_command(cli.app).commands])
def test_help_has_examples(command, name):
    status, output, _ = command(f"{name} --help")
    assert status == 0 and re.search(rf"Examples:\s+napari-asm {name}", output)


def imported_by(*arguments):
    script = "import sys; from napari_asm.cli import run; run(sys.argv[1:]); print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).split())


def test_commands_import_only_what_they_need(command):
    assert not {"numpy", "rich", "pydantic"} & imported_by("--help")
    unneeded = {"napari", "matplotlib", "SimpleITK", "skimage", "distributed", "pandas", "tifffile"}
    assert not unneeded & imported_by("segment", "m.asm", "p/images/bone_000.png", "-o", "out")


def test_train_passes_every_kind_of_option(command):
    assert (
        command("train p -o m.asm --preset behiels --no-align --search independent --seed 3 --set n_levels=2")[0] == 0
    )
    model = asm.load_model("m.asm")
    expected = {"align": False, "search": "independent", "seed": 3, "n_levels": 2, "max_deviations": 3.0}
    assert (model.method, model.n_cases) == ("profiles", 12) and expected.items() <= model.settings.items()


@pytest.mark.parametrize("method", METHODS)
def test_settings_lists_them_all(command, method):
    listed = re.findall(r"^(\w+)=", command(f"settings {method}")[1], re.MULTILINE)
    assert listed == list(METHODS[method].settings.model_fields)


def test_evaluate_compares_methods_and_values(command):
    line = "evaluate p -o report --no-unlabelled --folds 2 --set n_iterations=2 --vary n_levels=1,2 --method"
    status, output, _ = command(line, "profiles preset=behiels")
    assert status == 0 and "profiles preset=behiels n_iterations=2 n_levels=2: overlap 0." in output
    assert Path("report/report.html").is_file()


def test_demo_scores_unseen_houses_and_can_run_twice(command):
    overlap = float(re.search(r"Mean overlap: (\S+)", command("demo -o demo")[1])[1])
    assert overlap > 0.85
    model = Path("demo/houses.asm").read_bytes()
    assert command("demo -o demo --method profiles")[0] == 0
    assert Path("demo/houses.asm").read_bytes() == model and Path("demo/run2/results/results.csv").is_file()


def test_open_takes_a_project_or_results(command, monkeypatch):
    opened = []
    monkeypatch.setattr("napari_asm.cli.workbench.start", opened.append)
    for line in ("segment m.asm p/images -o out", "", "open p", "open out"):
        assert command(line)[0] == 0
    assert opened == [None, Path("p").resolve(), Path("out/review").resolve()]


def test_the_workbench_says_what_it_lacks(command, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("napari_asm.cli.workbench.find_spec", lambda name: name)
    assert "needs a display" in command("")[2]
    monkeypatch.setattr("napari_asm.cli.workbench.find_spec", lambda name: None)
    assert "[qt] extra" in command("open p")[2]


def test_a_failed_image_is_named_and_sets_the_status(command):
    Path("p/images/bone_003.png").write_text("no image")
    status, output, errors = command("segment m.asm p/images -o out")
    assert status == 1 and "1 failed" in output and "bone_003.png" in errors


def test_moved_and_changed_images(command):
    shutil.move("p/images", "moved")
    assert re.fullmatch(r"Error: .*bone_0.*missing.*relink.*\n", command(f"train p -o m.asm {QUICK}")[2])
    Path("moved/bone_000.png").rename("moved/renamed.png")
    assert command("relink p moved")[:2] == (0, "Relinked 16 of 16 cases.\n")
    assert command(f"train p -o m.asm {QUICK}")[0] == 0
    shutil.copy("moved/bone_002.png", "moved/bone_001.png")
    assert "bone_001.png: has changed" in command(f"train p -o m.asm {QUICK}")[2]
    status, _, errors = command("relink p moved")
    assert status == 1 and "bone_001.png" in errors


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train absent -o m.asm", "absent: not a project"),
        ("train p -o p/project.json", "project.json: exists and is not a model"),
        ("train p -o p/project.json/m.asm", "project.json: cannot write"),
        ("train p -o m.asm --method nope", "no method 'nope'"),
        ("train p -o m.asm --set nope", "NAME=VALUE"),
        ("train p -o m.asm --method profiles --search nope", "setting search"),
        ("segment absent.asm p -o out", "absent.asm: cannot read"),
        ("segment p p -o out", "p: is a folder"),
        ("segment p/project.json p -o out", "project.json: damaged, or not"),
        ("segment m.asm absent -o out", "absent: no such file"),
        ("segment m.asm p/cases -o out", "cases: no image found"),
        ("segment m.asm p -o m.asm", "m.asm"),
        ("segment m.asm p -o out --format nope", "no format 'nope'"),
        ("segment m.asm p -o out --pixel-size 0", "pixel size"),
        ("evaluate p -o out --folds many", "not many"),
        ("relink p absent", "absent: no such file"),
        ("open absent", "absent: not a project"),
    ],
)
def test_a_mistake_gives_one_line(command, line, cause):
    status, _, errors = command(line)
    assert status == 1 and errors.count("\n") == 1 and cause in errors


@pytest.mark.parametrize("pattern", ["project.json", "cases/bone_003*"])
@pytest.mark.parametrize("line", ["train p -o m.asm", "evaluate p -o out", "export p -o out --format csv"])
def test_truncated_and_newer_files_are_named_and_left_alone(command, pattern, line):
    path = next(Path("p").glob(pattern))
    text = path.read_text()
    for content, cause in ((text[:200], "damaged"), (json.dumps(json.loads(text) | {"version": 99}), "newer")):
        path.write_text(content)
        status, _, errors = command(line)
        assert status == 1 and path.name in errors and cause in errors and path.read_text() == content


def test_names_cannot_command_the_terminal(capsys):
    say("[red]a\x1b[2Jb\udcff")
    assert capsys.readouterr().out == "[red]a?[2Jb\\udcff\n"
