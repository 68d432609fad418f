import pytest

from approvals.access import grants, tokens
from tests.support.scim import Scim


@pytest.fixture
def directory(db):
    return grants.add_service("directory", scim=True)


@pytest.fixture
def scim(directory):
    return Scim(tokens.issue(directory).secret)
