"""Set up `.venv` if need be, then run a poisonplan command, or `test` for the tests.

It needs nothing but Python 3.11 or newer.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = Path(os.environ.get("POISONPLAN_VENV", ROOT / ".venv"))
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extra: str) -> None:
    """Install the checkout with an extra, unless that was done for this `pyproject.toml`."""
    wanted, stamp = (ROOT / "pyproject.toml").read_bytes(), HOME / f"installed-{extra}"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {HOME} ...", file=sys.stderr)
    if not (PYTHON.exists() and any(PYTHON.parent.glob("pip*"))):
        venv.create(HOME, with_pip=True, symlinks=os.name != "nt")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "--editable", f"{ROOT}[{extra}]"], stdout=sys.stderr):
        sys.exit("The install failed; see pip's message above.")
    stamp.write_bytes(wanted)


def main(arguments: list[str]) -> None:
    if tuple(sys.version_info) < (3, 11):
        sys.exit("poisonplan needs Python 3.11 or newer.")
    if arguments[:1] == ["test"]:
        install("test")
        os.chdir(ROOT)
        command = [PYTHON, "-m", "pytest", *arguments[1:]]
    else:
        install("gym")
        command = [PYTHON.with_name("poisonplan"), *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
