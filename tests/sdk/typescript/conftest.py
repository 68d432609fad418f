import json
import shutil

import pytest

from tests.support.node import TYPESCRIPT, Project, node_for


@pytest.fixture(scope="session")
def tarballs(tmp_path_factory):
    """The package and its dependencies, since the tests reach no registry."""
    node_for(TYPESCRIPT)
    folder = tmp_path_factory.mktemp("tarballs")
    # A copy without `dist`, so that packing has to build it.
    built = shutil.ignore_patterns("node_modules", "dist")
    clone = Project(shutil.copytree(TYPESCRIPT, folder / "clone", ignore=built))
    (clone.folder / "node_modules").symlink_to(TYPESCRIPT / "node_modules")
    clone.npm("pack", "--pack-destination", folder)
    for name in json.loads((TYPESCRIPT / "package.json").read_text())["dependencies"]:
        # npm would run its `prepare`, which needs its authors' tools.
        shutil.make_archive(folder / name, "gztar", TYPESCRIPT / "node_modules", name)
    return [*folder.glob("*.tgz"), *folder.glob("*.tar.gz")]


@pytest.fixture(scope="session")
def bare(tarballs, tmp_path_factory):
    """An empty project into which the package was installed, without its optional peers."""
    project = Project(tmp_path_factory.mktemp("bare"))
    (project.folder / "package.json").write_text('{"type": "module"}')
    project.npm("install", *tarballs)
    return project
