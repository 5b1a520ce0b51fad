"""A failed write never damages a file."""

import os

import pytest

from poisonplan.models import InputError
from poisonplan.models.files import check_writable, write_atomically
from poisonplan.planner import plan


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (file := tmp_path / "plan.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(file, b"new")
    assert [(f.name, f.read_text()) for f in tmp_path.iterdir()] == [("plan.json", "old")]


def test_a_link_and_its_files_mode_survive(tmp_path):
    (file := tmp_path / "real").write_text("old")
    file.chmod(0o600)
    (link := tmp_path / "link").symlink_to(file)
    write_atomically(link, b"new")
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_a_folder_is_not_a_file(tmp_path):
    with pytest.raises(InputError, match="not a writable file"):
        check_writable(tmp_path)


def test_an_unwritable_out_is_reported_before_the_search(tmp_path):
    heard = []
    with pytest.raises(InputError, match="Cannot write"):
        plan("example:stall", out=tmp_path / "no" / "plan.json", progress=heard.append)
    assert not heard


def test_out_never_replaces_the_environment(tmp_path):
    (file := tmp_path / "g.csv").write_text(text := "source,target,reward\ns,a,1\ns,b,0\n")
    with pytest.raises(InputError, match="is the environment"):
        plan(file, out=file)
    assert file.read_text() == text
