import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_asm as asm
from napari_asm.io.model import file as model_file
from napari_asm.io.model.file import model_bytes, read_model
from napari_asm.workflows.samples import bones

SAMPLE = bones(4)
RELEASED = Path(__file__).parents[2] / "released" / "project1-model1"


@pytest.fixture(scope="module")
def model():
    return asm.train(SAMPLE.images, SAMPLE.shapes, template=SAMPLE.template, method="profiles", n_levels=1)


@pytest.fixture(scope="module")
def members(model):
    with zipfile.ZipFile(io.BytesIO(model_bytes(model))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def read(members, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return read_model(buffer, "m.asm")


def with_header(members, **changes):
    return members | {"model.json": json.dumps(json.loads(members["model.json"]) | changes)}


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_a_loaded_model_fits_and_saves_exactly_as_before(model, tmp_path):
    asm.save_model(model, tmp_path / "new folder" / "é.asm")
    loaded = asm.load_model(tmp_path / "new folder" / "é.asm")
    np.testing.assert_array_equal(loaded.fit(SAMPLE.images[0]).landmarks, model.fit(SAMPLE.images[0]).landmarks)
    assert model_bytes(loaded) == model_bytes(model)


def test_a_model_zipped_again_still_opens(model, members):
    assert model_bytes(read(members, zipfile.ZIP_DEFLATED)) == model_bytes(model)


def test_saving_never_replaces_another_kind_of_file(model, tmp_path):
    (tmp_path / "landmarks.csv").write_text("mine")
    for path in (tmp_path / "landmarks.csv", tmp_path):
        with pytest.raises(asm.InputError):
            asm.save_model(model, path)
    assert (tmp_path / "landmarks.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 99}, "newer napari-asm"),
        ({"format": "other"}, "not a napari-asm model"),
        ({"model": {"type": "os:getcwd", "fields": {}}}, "does not know"),
        ({"model": json.loads("[" * 50 + "]" * 50)}, "nested deeper"),
        ({"model": [{"array": 0}, {"array": 0}]}, "used twice"),
        ({"model": {"type": "pose", "fields": {"scale": "1"}}}, "wrong kind"),
    ],
)
def test_bad_headers_are_named(members, changes, cause):
    with pytest.raises(asm.InputError, match=rf"m\.asm: .*{cause}"):
        read(with_header(members, **changes))


@pytest.mark.parametrize(
    "content",
    [
        npy(np.array([print])),
        npy(np.zeros((3, 2))),
        npy(np.zeros(10)).replace(b"(10,), }" + b" " * 9, b"(10000000000,), }"),
    ],
    ids=["pickled", "wrong shape", "promises 80 GB"],
)
def test_bad_arrays_are_refused(members, content):
    with pytest.raises(asm.InputError, match="damaged"):
        read(members | {"0.npy": content})


def test_sizes_are_checked_before_unpacking(members, monkeypatch):
    with pytest.raises(asm.InputError, match="unusual"):
        read(members, zipfile.ZIP_BZIP2)
    with pytest.raises(asm.InputError, match="limit of 16 MB"):
        read(members | {"model.json": b" " * 2**25}, zipfile.ZIP_DEFLATED)
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 2**20)
    with pytest.raises(asm.InputError, match="limit of 1 MB"):
        read(members | {"0.npy": bytes(2**21)}, zipfile.ZIP_DEFLATED)


@settings(max_examples=200)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 7), st.booleans())
def test_a_cut_or_flipped_file_is_refused_or_unharmed(model, where, bit, cut):
    content = bytearray(model_bytes(model))
    place = int(where * len(content))
    content[place] ^= 1 << bit
    with suppress(asm.InputError):
        assert model_bytes(read_model(io.BytesIO(content[:place] if cut else content), "m")) == model_bytes(model)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


@settings(max_examples=200)
@given(st.data(), st.sampled_from([None, -1, 10**30, float("inf"), "x", [], {}, [[]], {"array": 1}, {"plain": 1}]))
def test_any_changed_value_gives_a_model_or_a_message(members, data, value):
    header = json.loads(members["model.json"])
    found = list(places(header))
    node, key = found[data.draw(st.integers(0, len(found) - 1))]
    node[key] = value
    try:
        assert isinstance(read(members | {"model.json": json.dumps(header)}).template, asm.Template)
    except asm.InputError as error:
        assert str(error).startswith("m.asm: ")


@pytest.mark.parametrize("name", ["cascade", "profiles"])
def test_a_model_whose_arrays_disagree_is_refused(name):
    with zipfile.ZipFile(RELEASED / f"{name}.asm") as archive:
        stored = {member: archive.read(member) for member in archive.namelist()}
    refused = 0
    for key in [key for key in stored if key.endswith(".npy")][::2]:
        try:
            model = read(stored | {key: npy(np.load(io.BytesIO(stored[key]))[:-1])})
        except asm.InputError as error:
            refused += "m.asm: damaged" in str(error)
        else:  # an array that nothing else has to match, such as the detector's window
            fit = model.fit(SAMPLE.images[0])
            assert np.isfinite(model.refit(fit, [asm.Pin(tuple(fit.landmarks[3] + 4))]).landmarks).all()
    assert refused > 0.4 * len(stored)


def test_a_model_of_format_1_discards_colour_as_it_did():
    model, grey = asm.load_model(RELEASED / "cascade.asm"), SAMPLE.images[0]
    noise = np.random.default_rng(0).integers(0, 256, grey.shape, np.uint8)
    for image in (np.dstack([grey, noise]), np.dstack([grey, grey, grey, noise])):
        np.testing.assert_allclose(model.fit(image).landmarks, model.fit(grey).landmarks, atol=0.05)


def test_a_model_made_for_other_descriptors_is_refused(members):
    with pytest.raises(asm.InputError, match="describes images in another way"):
        read(with_header(members, layout={"patch cells": 5}))
