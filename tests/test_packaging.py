"""The wheel and a git URL install a package that works outside the checkout."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest
from support import ROOT

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]
PARTS = ["examples", "models", "planner", "reports", "simulator", "solvers"]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy, so that building leaves nothing behind in the real one."""
    copy = tmp_path_factory.mktemp("checkout")
    for part in PARTS:
        shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("cli.py", "py.typed", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


def run_installed(site, folder, *arguments, **variables):
    """Run the installed command beside a user's own `models.py`."""
    (folder / "models.py").write_text("raise SystemExit('shadowed')")
    environment = {**os.environ, "PYTHONPATH": str(site), **variables}
    where = [sys.executable, "-c", "import poisonplan.cli as c; print(c.__file__)"]
    assert str(site) in subprocess.check_output(where, cwd=folder, env=environment, text=True)
    command = [sys.executable, "-m", "poisonplan.cli", *arguments, "--json"]
    return json.loads(subprocess.check_output(command, cwd=folder, env=environment))


def test_the_wheel_is_whole_and_runs_with_nowhere_to_cache(checkout, tmp_path):
    subprocess.check_call([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, checkout])
    (wheel,) = tmp_path.glob("*.whl")
    files = (file for part in PARTS for file in (checkout / part).rglob("*") if file.is_file())
    wanted = {f"poisonplan/{file.relative_to(checkout).as_posix()}" for file in files}
    assert {*wanted, "poisonplan/py.typed"} <= set(zipfile.ZipFile(wheel).namelist())

    site = tmp_path / "site"
    subprocess.check_call([*PIP, "install", *OFFLINE, "--no-compile", "--target", site, wheel])
    # Files where numba wants folders stand in for a read-only install, which root would ignore.
    for folder in [path for path in site.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(wheel / "none"))
    found = run_installed(site, tmp_path, "cost", "example:stall", "--target=A,D", **nowhere)
    assert found["cost"] == pytest.approx(1.26)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_url_installs(checkout, tmp_path):
    repository = shutil.copytree(checkout, tmp_path / "repository")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", *PARTS, "*.*", "LICENSE"], [*author, "commit", "-m", "Test"]):
        subprocess.run(["git", *step], cwd=repository, check=True, capture_output=True)
    site = tmp_path / "site"
    subprocess.check_call(
        [*PIP, "install", *OFFLINE, "--target", site, f"git+{repository.as_uri()}"]
    )
    found = run_installed(site, tmp_path, "info", "example:stall")
    assert found["optimal"]["value"] == 3.75


def test_the_run_script_repairs_a_half_made_environment(tmp_path, monkeypatch):
    venv.create(tmp_path, with_pip=False)
    monkeypatch.setenv("POISONPLAN_VENV", str(tmp_path))
    script = runpy.run_path(str(ROOT / "scripts" / "run.py"))

    def ask_pip(command, **_):
        """For its version alone, since an install needs the network."""
        return subprocess.run([*command[:3], "--version"], check=False).returncode

    monkeypatch.setattr(subprocess, "call", ask_pip)
    script["install"]("gym")
    assert (tmp_path / "installed-gym").exists()
