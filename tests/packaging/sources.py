"""Installing from this checkout, with no package index."""

import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
_OFFLINE = ["--isolated", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]


def run(*command, **options):
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def build(project, folder):
    """The wheel, by way of the source archive, so that a file missing from either one shows."""
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, project)
    [wheel] = folder.glob("*.whl")
    return wheel


def repository(folder, *names):
    """The git URL of a new repository, with these parts of the checkout as they are now."""
    (copy := folder / "repository").mkdir()
    untracked = shutil.ignore_patterns("node_modules", "__pycache__")
    for name in (".gitignore", *names):
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, copy / name, ignore=untracked)
        else:
            shutil.copy(CHECKOUT / name, copy)
    git = ["git", "-C", copy, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "A copy"]):
        run(*git, *arguments)
    return f"git+{copy.as_uri()}"


def install(source, target):
    run(sys.executable, "-m", "pip", "install", *_OFFLINE, "--target", target, source)
    return target
