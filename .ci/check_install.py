"""Install the package from a wheel and from a git URL, and run it outside the checkout.

Run it with a Python that has the dependencies, pip and hatchling. They are reused, so nothing is downloaded.
The git URL gives the last commit.
"""

import os
import site
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CHECK = """
import sys, gibbsgraph as gg
assert gg.__file__.startswith(sys.prefix), gg.__file__
run = gg.load("results/run.nc")
assert run.converged and len(run.graph().edges) == run.data["edges"][0, -1]
"""


def run(*command: object, directory: Path) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(list(map(str, command)), cwd=directory, env=environment, check=True)


def check_installation(source: object, directory: Path) -> None:
    venv.create(directory, symlinks=True)
    (packages,) = directory.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    python, offline = directory / "bin/python", ["--quiet", "--no-index", "--no-build-isolation"]
    run(
        python,
        "-m",
        "pip",
        "install",
        *offline,
        "--no-deps",
        "--ignore-installed",
        source,
        directory=directory,
    )
    run(
        python, "-m", "pip", "install", *offline, "gibbsgraph", directory=directory
    )  # its requirements are met
    run(
        directory / "bin/gibbsgraph",
        "sample",
        "--order=2",
        "--n=100",
        "--temperature=1",
        "--seed=1",
        directory=directory,
    )
    run(python, "-c", CHECK, directory=directory)
    print(f"Installed from {source}, it works.")


with tempfile.TemporaryDirectory() as name:
    temporary_directory = Path(name).resolve()
    run(
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        temporary_directory,
        directory=ROOT,
    )
    check_installation(next(temporary_directory.glob("*.whl")), temporary_directory / "from_wheel")
    check_installation(f"git+{ROOT.as_uri()}", temporary_directory / "from_git")
