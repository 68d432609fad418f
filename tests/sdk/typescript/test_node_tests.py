"""The TypeScript package's own tests, which node:test runs against a real server."""

import pytest

from tests.support import printed
from tests.support.node import TYPESCRIPT, node_for

pytestmark = pytest.mark.sqlite

FILES = sorted((TYPESCRIPT / "test").rglob("*.test.ts"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_the_file_passes(site, file):
    node = [node_for(TYPESCRIPT), "--test-reporter=spec"]
    environment = {**printed.as_a_service(site), "REVIEWER_TOKEN": site.reviewer.token}

    with printed.running(site, file, program=node, env=environment) as process:
        report, errors = process.communicate(timeout=300)

    assert process.returncode == 0, report + errors
    assert " fail 0\n" in report
    assert " pass 0\n" not in report
