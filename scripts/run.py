"""Set up `.venv` if need be, then run a poisonplan command, or `test` for the tests.

It needs nothing but Python, and prefers the release in `.python-version` if that is installed.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = Path(os.environ.get("POISONPLAN_VENV", ROOT / ".venv")).absolute()
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
RELEASE = (ROOT / ".python-version").read_text().strip()


def install(extra: str) -> None:
    """Install the checkout with an extra, unless that was done for this `pyproject.toml`."""
    wanted, stamp = (ROOT / "pyproject.toml").read_bytes(), HOME / f"installed-{extra}"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {HOME} ...", file=sys.stderr)
    if not (PYTHON.exists() and any(PYTHON.parent.glob("pip*"))):
        python = shutil.which(f"python{RELEASE}") or sys.executable
        subprocess.run([python, "-m", "venv", HOME], cwd=ROOT, check=False)
        if not PYTHON.exists():
            sys.exit(f"poisonplan needs Python {RELEASE}; see the message above.")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "--editable", f"{ROOT}[{extra}]"], stdout=sys.stderr):
        sys.exit(f"The install for Python {RELEASE} failed; see pip's message above.")
    stamp.write_bytes(wanted)


def main(arguments: list[str]) -> None:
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
