import asyncio

import pytest
from google.adk.sessions import InMemorySessionService
from waypost_client.adk.reviewed import ReviewedAgent

from tests.agents.desk import Desk


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def sessions():
    return InMemorySessionService()


@pytest.fixture
def fields():
    """The keywords of each `ReviewedAgent`, for a test to add to."""
    return {}


@pytest.fixture
def advance(fake, sessions, fields):
    """Each call has only the stored sessions in common with the one before."""

    def advance(agent, message="Refund", session_id="ticket", **options):
        reviewed = ReviewedAgent(agent, sessions, fake.async_client(), **fields)
        return asyncio.run(reviewed.advance(session_id, message, **options))

    return advance
