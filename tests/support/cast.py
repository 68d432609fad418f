"""The people and the service that most tests need."""

import json
import sys
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from pathlib import Path

from django.core.cache import cache

from approvals import clock
from approvals.access import delegating, grants, people, tokens
from approvals.models import GrantKind
from tests.support import databases
from tests.support.api import Api
from tests.support.installation import Installation
from waypost.demo.fake_google import PROJECT

PASSWORD = "correct horse battery"


def person(username, *groups, **fields):
    fields.setdefault("password", PASSWORD)
    return people.add_person(username, f"{username}@example.com", groups=groups, **fields)


def api_of(holder):
    return Api(tokens.issue(holder).secret)


def policy(*reviewers, escalation=(), **rules):
    stage = {
        "reviewers": list(reviewers or ["group:reviewers"]),
        "escalation": [{"after": after, "to": [to]} for after, to in escalation],
    }
    return {"stages": [stage], **rules}


def stage(*reviewers, **rules):
    return {"reviewers": list(reviewers), **rules}


def away(absent, stand_in):
    now = clock.now()
    return delegating.delegate(absent, stand_in, now, now + timedelta(days=7))


def shop(webhook_origin):
    """A service that may use inline policies, the fake's project and one webhook origin."""
    granted = [(GrantKind.WORKFLOWS_PROJECT, PROJECT), (GrantKind.WEBHOOK_ORIGIN, webhook_origin)]
    return grants.add_service("shop", granted, inline_policies=True)


def print_tokens(webhook_origin):
    _hash_quickly()
    holders = [shop(webhook_origin), person("reviewer-1", "reviewers"), person("lead-1", "leads")]
    print(json.dumps([tokens.issue(holder).secret for holder in holders]))


def add_people_as_named():
    """Adds a person for each line of stdin, and answers with a line. `admin-1` is an admin."""
    _hash_quickly()
    for line in sys.stdin:
        # The cache counts sign-ins by address, and quick tests would together reach its limit.
        cache.clear()
        role = "admin" if line.startswith("admin-") else ""
        print(person(line.strip(), role=role).username, flush=True)


def _hash_quickly():
    """For this process alone, which need not be a fork."""
    import_module("tests.support.quick_hashes")


@dataclass
class Site:
    """An installation with the service `shop`, `reviewer-1` in reviewers and `lead-1` in leads."""

    installation: Installation
    shop: Api
    reviewer: Api
    lead: Api

    @classmethod
    def set_up(cls, installation, webhook_origin):
        if installation.stack == "sqlite":
            databases.on_sqlite(Path(installation.environment["WAYPOST_DATA_DIR"]))
        # One process for all of it, because each takes a second to start.
        script = f"from tests.support.cast import print_tokens; print_tokens({webhook_origin!r})"
        secrets = json.loads(installation.run("shell", "--verbosity=0", "--command", script))
        return cls(installation, *(Api(secret, installation.url) for secret in secrets))

    def grant(self, **values_by_kind):
        grants = [
            (kind.replace("_", "-"), value)
            for kind, values in values_by_kind.items()
            for value in values
        ]
        shop = "Service.objects.get(name='shop')"
        script = f"for k, v in {grants}: {shop}.grants.create(kind=k, value=v)"
        self.installation.run("shell", "--command", script)

    @property
    def url(self):
        return self.installation.url
