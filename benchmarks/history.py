"""A month of decided approvals, copied from a few real ones. It runs inside `waypost shell`.

People approved four in five, of 1 to 200 EUR. They edited or rejected the rest, all over 50 EUR.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.db import connection, transaction

from approvals import clock
from approvals.access import grants, people
from approvals.lifecycle import policy_history
from approvals.lifecycle.registration import register
from approvals.lifecycle.voting import vote
from approvals.models import (
    Approval,
    Ask,
    Event,
    EventType,
    GrantKind,
    NamedPolicy,
    Person,
    Service,
    Status,
    Vote,
)
from approvals.models.events import SYSTEM
from approvals.policy.definition import Policy
from benchmarks.parking import NEW_ID, copy, later, numbers, settle

_SPAN = timedelta(days=30)
_LONGEST_WAIT = timedelta(hours=1)
_CUSTOMERS = 5000
_POLICY = {
    "stages": [{"reviewers": ["group:reviewers"]}],
    "owners": ["group:owners"],
    "reasons": ["fraud", "duplicate", "wrong-amount"],
}
_DATA = {"amount": 120, "currency": "EUR", "customer": "customer-0"}
_EDITED = _DATA | {"amount": 60}
_BALLOTS: list[dict[str, Any]] = [
    *[{"action": "approve"}] * 16,
    *[{"action": "approve", "draft": {"data": _EDITED}}] * 2,
    {"action": "reject", "reason": "fraud", "comment": "The card was reported stolen."},
    {"action": "reject", "reason": "duplicate"},
]
_TO_THE_SECOND = {
    "postgresql": """to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS')""",
    "sqlite": "replace({}, ' ', 'T')",
}


def add_decided(count: int, policy: str = "refunds") -> None:
    """Add `count` more. It also adds the policy, its reviewers and a service, if they are missing.

    A policy that exists must ask `group:reviewers` for one vote, and have the same reasons.
    """
    service, reviewers = _service_of(policy), [_reviewer(number) for number in (1, 2, 3)]
    originals = [
        _decide(service, policy, reviewers[place % len(reviewers)], ballot)
        for place, ballot in enumerate(_BALLOTS[:count])
    ]
    if count > len(originals):
        _copy_in_turn(originals, count - len(originals))
    settle()


def _service_of(policy: str) -> Service:
    if not NamedPolicy.objects.filter(name=policy).exists():
        policy_history.save(NamedPolicy(name=policy), Policy.parse(_POLICY), "", SYSTEM)
    service = Service.objects.filter(name="bench").first() or grants.add_service("bench")
    return grants.grant(service, [(GrantKind.POLICY, policy)])


def _reviewer(number: int) -> Person:
    name = f"reviewer-{number}"
    known = Person.objects.filter(username=name).first()
    return known or people.add_person(name, f"{name}@example.com", groups=["reviewers"])


def _decide(service: Service, policy: str, reviewer: Person, ballot: dict[str, Any]) -> Approval:
    asked = {"key": uuid4().hex, "title": "Refund order", "policy": policy, "editable": True}
    approval, _ = register(service, asked | {"draft": {"data": _DATA}})
    return vote(reviewer, approval.id, ballot | {"draft_hash": approval.draft_hash})


def _copy_in_turn(originals: Sequence[Approval], count: int) -> None:
    """Hashes are left as they are, so they do not fit the copies' drafts."""
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Checking millions of foreign keys, one by one, would take longer than the copying.
            cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute(f"CREATE TEMPORARY TABLE copies AS {_plan(originals, count)}")
        cursor.execute("ANALYZE copies")
        cursor.execute(f"{_approvals()} JOIN copies c ON c.original = o.id ORDER BY c.n")
        at = f"CASE o.type WHEN '{EventType.REGISTERED}' THEN c.created_at ELSE c.decided_at END"
        for insert in (
            copy(Ask, approval_id="c.id"),
            copy(Vote, approval_id="c.id", at="c.decided_at", draft=_varied("o.draft")),
            copy(Event, approval_id="c.id", at=at),
        ):
            cursor.execute(
                f"{insert} JOIN copies c ON c.original = o.approval_id ORDER BY c.n, o.id"
            )
        cursor.execute("DROP TABLE copies")


def _plan(originals: Sequence[Approval], count: int) -> str:
    """A row for each copy, with what makes it differ from its original."""
    turns = " UNION ALL ".join(
        f"SELECT {turn} AS turn, id, {_amounts(each)} FROM approvals_approval "
        f"WHERE id = '{each.id.hex}'"
        for turn, each in enumerate(originals)
    )
    first = f"'{(clock.now() - _SPAN).isoformat(' ', 'seconds')}'"
    first = f"TIMESTAMPTZ {first}" if connection.vendor == "postgresql" else first
    # Multiplying by a prime scatters the values, and gives the same ones in each run.
    n = "CAST(n AS BIGINT)"
    created = f"{n} * {(_SPAN - _LONGEST_WAIT) // timedelta(seconds=1)} / {count}"
    decided = f"{created} + 10 + {n} * 7919 % {_LONGEST_WAIT.seconds - 11}"
    return f"""
        {numbers(count)}
        SELECT n, turns.id AS original, {NEW_ID[connection.vendor]} AS id,
            lowest + {n} * 104729 % 10007 % choices AS amount,
            1 + {n} * 15485863 % 100003 % {_CUSTOMERS} AS customer,
            {later(first, created)} AS created_at, {later(first, decided)} AS decided_at
        FROM numbers JOIN ({turns}) turns ON turn = n % {len(originals)}
    """


def _amounts(original: Approval) -> str:
    is_routine = original.status == Status.APPROVED and not original.edited_draft
    return "1 AS lowest, 200 AS choices" if is_routine else "51 AS lowest, 150 AS choices"


def _approvals() -> str:
    key, hex_of = "o.key || '-' || c.n", "replace(CAST({} AS TEXT), '-', '')".format
    decision = f"replace({_varied('o.decision_text')}, o.key, {key})"
    decision = f"replace({decision}, {hex_of('o.id')}, {hex_of('c.id')})"
    second = _TO_THE_SECOND[connection.vendor].format
    decision = (
        f"replace({decision}, substr({second('o.decided_at')}, 1, 19), {second('c.decided_at')})"
    )
    return copy(
        Approval,
        id="c.id",
        key=key,
        title="o.title || ' ' || c.n",
        draft=_varied("o.draft"),
        edited_draft=_varied("o.edited_draft"),
        decision_text=decision,
        created_at="c.created_at",
        stage_opened_at="c.created_at",
        deadline_at=later("c.created_at", str(24 * 3600)),
        decided_at="c.decided_at",
    )


def _varied(column: str) -> str:
    """The JSON with the copy's customer and amount. An edit halves the amount."""
    # The cents keep the second pattern from matching what the first has put in.
    for old, new in (
        (f'"amount":{_DATA["amount"]},', """'"amount":' || c.amount || '.00,'"""),
        (f'"amount":{_EDITED["amount"]},', """'"amount":' || (c.amount / 2) || '.00,'"""),
        (f'"{_DATA["customer"]}"', """'"customer-' || c.customer || '"'"""),
    ):
        column = f"replace({column}, '{old}', {new})"
    return column
