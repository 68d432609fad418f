"""A policy with rules, and a service that may use it."""

import json
from pathlib import Path
from uuid import uuid4

from approvals.access import grants
from approvals.lifecycle import policy_history
from approvals.models import GrantKind, NamedPolicy
from approvals.models.events import SYSTEM
from approvals.policy.definition import Policy
from tests.support import cast
from tests.support.api import Api

EMBARGO = {
    "name": "embargo",
    "when": [{"path": "/data/country", "one_of": ["XA", "XB"]}],
    "then": "reject",
    "comment": "We cannot pay into that country.",
}


def small(**more):
    """Approves up to 20 EUR."""
    when = [
        {"path": "/data/amount", "above": 0, "at_most": 20},
        {"path": "/data/currency", "one_of": ["EUR"]},
    ]
    return {"name": "small", "when": when, "then": "approve", **more}


def draft(amount=12, **more):
    return {"data": {"amount": amount, "currency": "EUR", "country": "DE", **more}}


def approving(path, **tests):
    return {"name": "routine", "when": [{"path": path, **tests}], "then": "approve"}


def ruled_service(installation, rules, *options):
    """The API as a new service of a running server, whose own policy has these rules."""
    name = f"ruled-{uuid4().hex[:8]}"
    file = Path(installation.folder, f"{name}.json")
    file.write_text(json.dumps({name: cast.policy(rules=rules)}))
    installation.run("loadpolicies", str(file))
    added = json.loads(installation.run("addservice", name, "--policy", name, *options))
    return Api(added["token"], installation.url)


class Refunds:
    """The policy `refunds`, which asks the group `reviewers` about whatever its rules leave."""

    def __init__(self, service):
        self._api = cast.api_of(grants.grant(service, [(GrantKind.POLICY, "refunds")]))
        self.save()

    def save(self, *rules, **fields):
        """As the editor and `loadpolicies` do."""
        stored = NamedPolicy.objects.filter(name="refunds").first() or NamedPolicy(name="refunds")
        policy = Policy.parse({**cast.policy(rules=list(rules)), **fields})
        policy_history.save(stored, policy, "", SYSTEM)

    def pause(self, reviewer, *rules, **fields):
        """Save `small` after these rules, and have one spot check disagree with it."""
        self.save(*rules, small(sample="100%", pause_after=1), **fields)
        assert reviewer.check(self.register(), False).status_code == 200

    def register(self, amount=12, data=(), **fields):
        return self._api.register(policy="refunds", draft=draft(amount, **dict(data)), **fields)
