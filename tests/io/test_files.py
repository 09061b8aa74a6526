import errno
import os
import sys
from pathlib import PureWindowsPath
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_asm.core.errors import InputError
from napari_asm.io import files
from napari_asm.io.files import atomic_path, check_writable, locked, read_limited, safe_name, write_atomic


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


def test_a_file_that_is_open_elsewhere_is_waited_for_and_then_named(tmp_path, monkeypatch):
    refusals, real = [PermissionError()] * 3, os.replace

    def busy(source, target):
        if refusals:
            raise refusals.pop()
        real(source, target)

    monkeypatch.setattr(os, "replace", busy)
    monkeypatch.setattr(files, "BUSY_SECONDS", 60)
    write_atomic(tmp_path / "results.csv", "new")
    monkeypatch.setattr(files, "BUSY_SECONDS", 0.01)
    refusals += [PermissionError()] * 100
    with pytest.raises(InputError, match=r"close results\.csv"):
        write_atomic(tmp_path / "results.csv", "newer")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


def test_a_folder_without_permission_is_refused_at_the_first_try(tmp_path, monkeypatch):
    refuse = Mock(side_effect=PermissionError(errno.EACCES, "Permission denied"))
    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(InputError, match="cannot write: Permission denied"):
        check_writable(tmp_path)
    assert refuse.call_count == 1


@pytest.mark.parametrize("code", [None, errno.ENOLCK, errno.ENOTSUP, errno.ENOSYS])
def test_a_lock_excludes_others_also_on_a_disk_without_flock(tmp_path, monkeypatch, code):
    (tmp_path / ".lock").touch()
    if code and sys.platform != "win32":
        monkeypatch.setattr("fcntl.flock", Mock(side_effect=OSError(code, "No locks")))
    for _ in range(2):
        with locked(tmp_path / ".lock", 0), pytest.raises(InputError, match="taken"):
            locked(tmp_path / ".lock", 0, "taken").__enter__()
