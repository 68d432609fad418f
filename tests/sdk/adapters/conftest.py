import asyncio
from uuid import uuid4

import pytest
from waypost_client import AsyncClient, exact


class Run:
    """One run of an agent. Each `advance` has a new adapter, and only the stored text in common."""

    def __init__(self, site, adapter, agent, transport=None, **fields):
        self._site, self._adapter, self._fields = site, adapter, {"editable": True, **fields}
        self.agent, self.transport = agent, transport
        self.id, self.state = uuid4().hex, None

    def save(self, text):
        self.state = text

    async def advancing(self, *message, **options):
        token, options = self._site.shop.token, {"state": self.state, "save": self.save, **options}
        async with AsyncClient(
            self._site.url, token, patience=0, transport=self.transport
        ) as client:
            reviewed = self._adapter(self.agent, client, **self._fields)
            return await reviewed.advance(self.id, *message, **options)

    def advance(self, *message, **options):
        return asyncio.run(self.advancing(*message, **options))

    @property
    def asked(self):
        """Its approvals, oldest first."""
        return exact.loads(self._site.shop.get(f"/approvals?run={self.id}").content)["results"][
            ::-1
        ]

    @property
    def arguments(self):
        return [each["draft"]["data"]["arguments"] for each in self.asked]

    @property
    def results(self):
        return [each["use"] and each["use"]["result"] for each in self.asked]

    def vote(self, approval, action="approve", comment="", **edits):
        ballot = {"action": action, "comment": comment, "draft_hash": approval["draft_hash"]}
        if edits:
            data = approval["draft"]["data"]
            ballot["draft"] = {"data": {**data, "arguments": {**data["arguments"], **edits}}}
        path = f"/approvals/{approval['id']}/votes"
        return self._site.reviewer.post(path, exact.dumps(ballot).encode())

    def approve(self, **edits):
        """All that are pending."""
        pending = [each for each in self.asked if each["status"] == "pending"]
        assert pending
        for approval in pending:
            answer = self.vote(approval, **edits)
            assert answer.status_code == 200, answer.json()

    def approved(self, **edits):
        """From its start to where one round of approvals takes it."""
        self.advance("Go.")
        self.approve(**edits)
        return self.advance()


@pytest.fixture
def run_of(site):
    return lambda adapter, agent, **fields: Run(site, adapter, agent, **fields)


@pytest.fixture
def ran():
    return []


@pytest.fixture
def refund(ran):
    def refund(amount: int, currency: str = "EUR") -> str:
        """Pay money back."""
        ran.append(amount)
        return f"Refunded {amount}."

    return refund
