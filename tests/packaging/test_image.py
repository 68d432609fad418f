"""What can be checked of the Dockerfile without building it."""

import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

CHECKOUT = Path(__file__).parents[2]
DOCKERFILE = (CHECKOUT / "Dockerfile").read_text()


def test_every_file_that_the_image_copies_reaches_its_build():
    copied = " ".join(re.findall(r"^COPY (.+) /src/$", DOCKERFILE, re.MULTILINE)).split()
    let_in = re.findall(r"^!(.+)", (CHECKOUT / ".dockerignore").read_text(), re.MULTILINE)

    assert set(re.findall(r"-[rc] /src/(\S+)", DOCKERFILE)) == set(copied) <= set(let_in)


def test_the_image_has_both_buckets_extras_in_the_versions_that_are_tested():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    [(pins, installed)] = re.findall(r'pip install .* -c /src/(\S+) "(.+)"', DOCKERFILE)
    pinned = map(Requirement, (CHECKOUT / pins).read_text().splitlines())
    pinned, installed = {each.name: each for each in pinned}, Requirement(installed)

    for extra in ("s3", "gcs"):
        [needed] = map(Requirement, project["optional-dependencies"][extra])
        assert (needed.name, needed.extras <= installed.extras) == (installed.name, True)
    assert {installed.name, "boto3", "google-cloud-storage"} <= pinned.keys()
    # pip refuses a constraint that has extras.
    assert not any(each.extras for each in pinned.values())
