"""A long audit trail that verifies, and work on single approvals in it. It runs in `waypost shell`.

Each approval has a 2 KB draft and a subject of its own. One in ten was edited.
"""

import json
import time
from collections.abc import Callable
from statistics import median
from uuid import uuid4

from django.db import connection, transaction

from approvals.access import grants, people
from approvals.audit import evidence
from approvals.lifecycle.registration import register
from approvals.lifecycle.voting import vote
from approvals.models import Approval, ApprovalSubject, Ask, Event, Person, Service, Vote
from approvals.models.events import SYSTEM
from approvals.sql import hex_of
from benchmarks.cycle import DRAFT, TITLE
from benchmarks.parking import NEW_ID, copy, numbers, skip_the_metrics
from waypost.operations import erasure
from waypost.operations.erasure import sqlite
from waypost.operations.metrics import counting

_ORIGINALS = 10
_SAMPLES = 25


def grow_to(events: int) -> None:
    """The copies are left unsealed."""
    service = Service.objects.first() or grants.add_service("bench")
    reviewer = Person.objects.first() or people.add_person(
        "reviewer-1", "reviewer-1@example.com", groups=["reviewers"]
    )
    originals = [_decide(service, reviewer, edits=not each) for each in range(_ORIGINALS)]
    counting.count_a_batch()
    each_round = Event.objects.filter(approval__in=originals).count()
    _copy(originals, rounds=-((Event.objects.count() - events) // each_round))
    skip_the_metrics()


def print_times() -> None:
    """In milliseconds, for approvals from all over the trail."""
    # Only a small SQLite file is rebuilt after each erasure, which would flatter a large one.
    sqlite.LARGEST_REBUILT = 0
    links = ApprovalSubject.objects.filter(subject__startswith="copy:").order_by("approval")
    chosen = list(links[:_SAMPLES])

    def prove(link: ApprovalSubject) -> bool:
        return len(evidence.of(link.approval_id, with_spot_check=True)["events"]) >= 3

    def erase(link: ApprovalSubject) -> bool:
        report = erasure.erase(erasure.Selection(subject=link.subject), SYSTEM, "A benchmark")
        return report.erased.count == 1 and report.is_complete

    print(json.dumps({"Evidence": _median(prove, chosen), "Erasure": _median(erase, chosen)}))


def _median(work: Callable[[ApprovalSubject], bool], links: list[ApprovalSubject]) -> float:
    times = []
    for link in links:
        started = time.perf_counter()
        if not work(link):
            raise RuntimeError(f"It failed for the approval {link.approval_id.hex}.")
        times.append((time.perf_counter() - started) * 1000)
    return median(times)


def _decide(service: Service, reviewer: Person, *, edits: bool) -> Approval:
    asked = {"key": uuid4().hex, "title": TITLE, "draft": DRAFT, "editable": True}
    approval, _ = register(service, asked | {"subjects": ["customer:0"]})
    ballot = {"action": "approve", "draft_hash": approval.draft_hash}
    return vote(reviewer, approval.id, ballot | ({"draft": {"text": DRAFT[1:]}} if edits else {}))


def _copy(originals: list[Approval], rounds: int) -> None:
    """Only ids, keys and subjects differ, so every hash still fits."""
    ids = ", ".join(f"'{each.id.hex}'" for each in originals)
    own, subject = hex_of("c.id"), f"'copy:' || {hex_of('c.id')}"
    decision = f"replace(replace(o.decision_text, o.key, {own}), {hex_of('o.id')}, {own})"
    changed = {"key": own, "decision_text": decision, "subjects": f"""'["' || {subject} || '"]'"""}
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Checking millions of foreign keys, one by one, would take longer than the copying.
            cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute(f"""
            CREATE TEMPORARY TABLE copies AS {numbers(rounds)}
            SELECT n, id AS original, {NEW_ID[connection.vendor]} AS id
            FROM numbers, approvals_approval WHERE id IN ({ids})
        """)
        cursor.execute("ANALYZE copies")
        cursor.execute(f"{copy(Approval, id='c.id', **changed)} JOIN copies c ON c.original = o.id")
        for model in (Ask, Vote, Event, ApprovalSubject):
            insert = copy(model, approval_id="c.id", subject=subject)
            cursor.execute(
                f"{insert} JOIN copies c ON c.original = o.approval_id ORDER BY c.n, o.id"
            )
        cursor.execute("DROP TABLE copies")
