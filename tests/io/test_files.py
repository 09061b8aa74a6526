import errno
import os
from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.core.errors import InputError
from napari_asm.io.files import atomic_path, read_limited, safe_name, write_atomic


@pytest.mark.parametrize(
    ("fault", "raised"), [(OSError(errno.ENOSPC, "No space"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_fault_while_writing_leaves_only_the_old_file(tmp_path, fault, raised):
    write_atomic(tmp_path / "file", "old")
    with pytest.raises(raised), atomic_path(tmp_path / "file") as temporary:
        temporary.write_text("half of the n")
        raise fault
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    path = tmp_path / ("é" * 120)
    write_atomic(path, "old")
    path.chmod(0o600)
    before = path.stat().st_mode
    write_atomic(path, "new")
    assert (path.read_text(), path.stat().st_mode) == ("new", before)


def test_reading_refuses_what_is_too_large_or_no_file(tmp_path):
    write_atomic(tmp_path / "file", b"12345")
    assert read_limited(tmp_path / "file", 5) == b"12345"
    for path, cause in ((tmp_path / "file", "limit"), (tmp_path, "folder"), (tmp_path / "absent", "absent: cannot")):
        with pytest.raises(InputError, match=cause):
            read_limited(path, 4)
    with pytest.raises(InputError):
        read_limited(type(tmp_path)(os.devnull))


@given(st.text() | st.text("./\\: a") | st.sampled_from(["NUL", "con.txt", "Com1"]))
def test_a_safe_name_is_one_visible_name_on_any_system(text):
    name = safe_name(text)
    assert PureWindowsPath(name).parts == (name,) and not PureWindowsPath(name).anchor
    assert name[0] != "." and name[-1] not in ". "
    assert name.split(".")[0].upper() not in ("NUL", "CON", "COM1")
