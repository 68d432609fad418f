"""`python -m chaos.cast first|rest ORIGIN`: add people, a service and policies, and print tokens.

The first part migrates, and adds what the first round needs. Any release can run it.
"""

import json
import sys
from datetime import UTC, datetime, timedelta

import django
from django.core.management import call_command

from chaos.outlines import AGENT_FLOW, REFUND_FLOW, TRIP_FLOW
from chaos.plan import REVIEWERS
from chaos.policies import POLICIES, STAND_INS, TREASURY

SERVICE = "shop"

# The functions import models, which Django allows only after its set-up.


def first(witness: str) -> dict[str, str]:
    from approvals.access import grants, tokens
    from approvals.models import GrantKind

    call_command("migrate", verbosity=0, skip_checks=True)
    granted = [(GrantKind.WEBHOOK_ORIGIN, witness), (GrantKind.FLOW, REFUND_FLOW)]
    issued = {SERVICE: tokens.issue(grants.add_service(SERVICE, granted)).secret}
    return issued | {name: _add_person(name, ["reviewers"]) for name in REVIEWERS}


def rest(witness: str) -> dict[str, str]:
    from django.db import transaction

    from approvals.access import delegating, grants
    from approvals.lifecycle import policy_history
    from approvals.models import GrantKind, NamedPolicy, Person, Service
    from approvals.models.events import SYSTEM
    from approvals.policy.definition import Policy
    from waypost.demo.fake_google import PROJECT

    with transaction.atomic():
        issued = {name: _add_person(name, ["treasury"]) for name in TREASURY}
        issued |= {name: _add_person(name, []) for name in STAND_INS if name not in TREASURY}
        people, now = Person.objects.in_bulk(issued, field_name="username"), datetime.now(UTC)
        for stand_in, absent in STAND_INS.items():
            delegating.delegate(people[absent], people[stand_in], now, now + timedelta(days=7))
        for name, policy in POLICIES.items():
            policy_history.save(NamedPolicy(name=name), Policy.parse(policy), "", SYSTEM)
        granted = [(GrantKind.POLICY, name) for name in ("default", *POLICIES)]
        granted += [(GrantKind.FLOW, name) for name in (TRIP_FLOW, AGENT_FLOW)]
        granted += [(GrantKind.WORKFLOWS_PROJECT, PROJECT)]
        grants.grant(Service.objects.get(name=SERVICE), granted)
    return issued


def _add_person(name: str, groups: list[str]) -> str:
    from approvals.access import people, tokens

    return tokens.issue(people.add_person(name, f"{name}@example.com", groups=groups)).secret


if __name__ == "__main__":
    django.setup()
    print(json.dumps({"first": first, "rest": rest}[sys.argv[1]](sys.argv[2])))
