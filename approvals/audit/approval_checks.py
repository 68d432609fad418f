"""Comparing stored approvals, votes and uses with what their events say.

This needs no leaves, so it also covers what is not yet sealed, and what was changed before it was.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any, NamedTuple
from uuid import UUID

from waypost_client.proof.keys import SealKeys

from approvals import jsontext, sql
from approvals.audit import contents, keys, leaf_checks, rows, tree
from approvals.audit.rows import ApprovalRow, EventRow
from approvals.audit.signatures import Signed
from approvals.jsonvalues import same
from approvals.models import Action, EventType, Status
from approvals.models.approvals import hash_of_draft, with_answers
from approvals.problems import RecordAltered
from approvals.sql import hex_of, stamp
from approvals.subjects import spelling_of


class _VoteRow(NamedTuple):
    approval: str
    id: int
    username: str | None
    represented: str | None
    at: str
    voided_at: str | None
    has_draft: bool
    actor: str
    on_behalf_of: str | None
    action: str
    comment: str
    reason: str | None
    draft_hash: str
    answers: str
    stage: int


class _UseRow(NamedTuple):
    redeemed_at: str | None = None
    by: str | None = None
    result: str | None = None
    matches: bool | None = None
    detail: str | None = None


_VOTES = sql.Statement(f"""
    SELECT {hex_of("approval_id")}, vote.id, voter.username,
        CASE WHEN represented_id IS NOT NULL THEN COALESCE(absent.username, '?') END,
        {stamp("at")}, {rows.stamp_or_null("voided_at")}, draft IS NOT NULL,
        actor, on_behalf_of, action, comment, reason, draft_hash, answers, stage
    FROM approvals_vote AS vote
    LEFT JOIN approvals_person AS voter ON voter.id = person_id
    LEFT JOIN approvals_person AS absent ON absent.id = represented_id
    WHERE approval_id IN ($1)
""")
_USES = sql.Statement(f"""
    SELECT {hex_of("approval_id")}, {rows.stamp_or_null("redeemed_at")},
        "by", result, matches, detail
    FROM approvals_use WHERE approval_id IN ($1)
""")
_LINKS = sql.Statement(f"""
    SELECT {hex_of("approval_id")}, subject FROM approvals_approvalsubject WHERE approval_id IN ($1)
""")
_NULLABLE_JSON = ("draft", "attachments", "form", "subjects", "target", "edited_draft")
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def faults_of_trails(approvals: Collection[str] = (), runs: Collection[str] = ()) -> dict[str, str]:
    """By id, the first fault of each that has any, against its leaves too.

    Call it in a snapshot, or under their locks.
    """
    public, last, first = keys.public_seal_keys(), tree.last_sealed_event(), dict[str, str]()
    events = rows.events_of(approvals, runs)
    sealed = [event for event in events if event.id <= last]
    against_leaves = leaf_checks.faults(tree.leaves_of([*approvals, *runs]), sealed, public)
    for trail, fault in chain(against_leaves, faults(approvals, events, public)):
        first.setdefault(str(trail), fault)
    return first


def first_fault(approval_id: UUID) -> str | None:
    return next(iter(faults_of_trails([approval_id.hex]).values()), None)


def refuse_if_altered(approval_id: UUID) -> None:
    """Before Waypost signs anything about an approval."""
    if first_fault(approval_id):
        raise RecordAltered(
            "What is stored of this approval disagrees with the audit log, so Waypost signs "
            "nothing about it. An operator can see why with `waypost verifyaudit`."
        )


def faults(
    ids: Collection[str], trails: list[EventRow], public: SealKeys
) -> Iterator[tuple[str | None, str]]:
    """In the snapshot in which their `trails` were read. Each comes with its approval's id."""
    events, votes = defaultdict(list), defaultdict(list)
    for event in trails:
        events[event.approval].append(event)
    for vote in sorted(map(_VoteRow._make, rows.each_of(_VOTES, ids)), key=lambda vote: vote.id):
        votes[vote.approval].append(vote)
    uses = {id: _UseRow(*use) for id, *use in rows.each_of(_USES, ids)}
    links = defaultdict(set)
    for id, subject in rows.each_of(_LINKS, ids):
        links[id].add(subject)
    for approval in rows.approvals_with(ids):
        trail = _Trail(approval, events[approval.id], votes[approval.id])
        try:
            found = list(trail.faults(uses.get(approval.id, _UseRow()), public))
            subjects = set(map(spelling_of, _parsed(approval.subjects) or ()))
            # An erasure of many deletes their links last.
            if links[approval.id] != subjects and approval.erased_at is None:
                found.append("The links by which erasure finds it are not those of its subjects.")
        except _DAMAGE:
            found = ["What is stored of it, of a vote or of an event cannot be read."]
        yield from ((approval.id, f"Approval {approval.id}: {fault}") for fault in found)


class _Trail:
    def __init__(
        self, approval: ApprovalRow, events: list[EventRow], votes: list[_VoteRow]
    ) -> None:
        self._approval, self._events, self._votes = approval, events, votes

    def faults(self, use: _UseRow, public: SealKeys) -> Iterator[str]:
        approval, registrations = self._approval, self._of(EventType.REGISTERED)
        if len(registrations) != 1 or self._events[0].type != EventType.REGISTERED:
            yield "Its trail does not begin with its one registration."
            return
        first, said = registrations[0], jsontext.loads(registrations[0].data)
        if (approval.created_at, approval.policy_name) != (first.at, said["policy"]):
            yield f"Its time or its policy is not that of event {first.id}."
        # A record cannot tell these from an empty column, and a query can.
        if "null" in (getattr(approval, name) for name in _NULLABLE_JSON):
            yield "A column that was empty now has the text null."
        yield from self._vote_faults()
        decision = _parsed(approval.decision_text)
        yield from self._decision_faults(decision)
        yield from self._use_faults(use)
        if erasures := leaf_checks.erasures_among(self._events, public):
            yield from self._erasure_faults(erasures[0])
        elif approval.erased_at is not None:
            yield "It is marked as erased, and no signed erasure explains it."
        else:
            yield from self._draft_faults(said["draft_hash"], decision)

    def _of(self, type: str) -> list[EventRow]:
        return [event for event in self._events if event.type == type]

    def _erasure_faults(self, erasure: Signed) -> Iterator[str]:
        # Anyone can write an erasure by a key that is not listed. Without this mark, it would hide
        # a changed draft from the checks, and Waypost would sign a receipt for that draft.
        if self._approval.erased_at is None:
            yield f"It is not marked as erased, though event {erasure.event.id} says that it was."
        elif erasure.fields.get("remains") != contents.remains_of(self._approval) or any(
            vote.has_draft for vote in self._votes
        ):
            yield f"It was changed after event {erasure.event.id} erased it."

    def _use_faults(self, use: _UseRow) -> Iterator[str]:
        redemptions = self._of(EventType.REDEEMED)
        if [each.at for each in redemptions] != ([use.redeemed_at] if use.redeemed_at else []):
            yield "Its events disagree on whether, or when, it was redeemed."
            return
        said = dict.fromkeys(("by", "result", "matches", "detail"))
        for event in (*redemptions, *self._of(EventType.ACKNOWLEDGED)):
            said |= jsontext.loads(event.data)
        names = ("result", "matches", *(() if self._approval.erased_at else ("by", "detail")))
        if any(getattr(use, name) != said[name] for name in names):
            yield "Its events disagree on which attempt redeemed it, or on what was reported."

    def _vote_faults(self) -> Iterator[str]:
        voted, edits = self._of(EventType.VOTED), self._of(EventType.EDITED)
        if len(voted) != len(self._votes):
            yield f"Its votes disagree: {len(self._votes)} stored, and {len(voted)} in its trail."
            return
        for vote, event in zip(self._votes, voted, strict=True):
            said, actor = jsontext.loads(event.data), jsontext.loads(event.actor)
            absent = said.get("on_behalf_of")
            expected = {
                **{name: said[name] for name in ("action", "comment", "draft_hash", "stage")},
                "reason": said.get("reason") or None,
                "username": actor["id"],
                "represented": absent and absent["id"],
                "actor": event.actor,
                "at": event.at,
                # An edit voids every vote that stands.
                "voided_at": next((edit.at for edit in edits if edit.id > event.id), None),
            }
            if (
                any(getattr(vote, name) != value for name, value in expected.items())
                or vote.on_behalf_of != (absent and jsontext.dumps(absent))
                or not same(jsontext.loads(vote.answers), said.get("answers", {}))
            ):
                yield f"A stored vote is not the one that event {event.id} tells of."

    def _decision_faults(self, decision: Any) -> Iterator[str]:
        approval, endings = self._approval, self._of(EventType.DECIDED)
        if not endings:
            ending = (approval.decided_at, approval.decision_text, approval.rule)
            if approval.status != Status.PENDING or any(each is not None for each in ending):
                yield "It has a decision that no event tells of."
            return
        event, said = endings[-1], jsontext.loads(endings[-1].data)
        expected = {
            **{name: said[name] for name in ("outcome", "decision_id", "comment")},
            "approved": said["outcome"] == Status.APPROVED,
            "approval_id": approval.id,
            "decided_by": jsontext.loads(event.actor),
            "decided_at": event.at,
        }
        standing = [vote for vote in self._votes if vote.voided_at is None]
        approvers = [vote.username for vote in standing if vote.action == Action.APPROVE]
        columns = (approval.status, approval.decided_at, approval.rule)
        if (
            len(endings) > 1
            or columns != (said["outcome"], event.at, said.get("rule"))
            or any(decision[name] != value for name, value in expected.items())
            or [each["id"] for each in decision["approvers"]] != approvers
        ):
            yield f"Its decision is not the one that event {event.id} tells of."

    def _draft_faults(self, registered_hash: str, decision: Any) -> Iterator[str]:
        """Works the draft, the answers and their hash out again, from the votes."""
        approval, answers = self._approval, dict[str, Any]()
        seen = (approval.title, approval.context, _parsed(approval.attachments))
        draft = registered = _parsed(approval.draft)
        last_edit = None
        if (latest := hash_of_draft(*seen, draft, answers)) != registered_hash:
            yield "Its title, context, draft or attachments are not those that were registered."
            return
        edited = {
            jsontext.loads(each.data)["previous_draft_hash"] for each in self._of(EventType.EDITED)
        }
        for vote in self._votes:
            if vote.draft_hash != latest or (vote.has_draft and latest not in edited):
                yield "A stored vote is on another draft than the one that was up for approval."
                return
            before, answers = answers, with_answers(answers, jsontext.loads(vote.answers))
            if vote.has_draft:
                draft = _parsed(last_edit := rows.edited_draft(approval.id, latest))
            if vote.has_draft or not same(before, answers):
                latest = hash_of_draft(*seen, draft, answers, after=latest)
        if (
            approval.draft_hash != latest
            or approval.edited_draft != (None if same(draft, registered) else last_edit)
            or not same(jsontext.loads(approval.answers), answers)
        ):
            yield "Its current draft or answers are not those that its votes left."
        elif decision and not (
            decision["draft_hash"] == latest
            and same(decision["answers"], answers)
            and same(decision["draft"], None if decision["draft_omitted"] else draft)
        ):
            yield "Its decision has another draft or other answers than those that were decided."


def _parsed(text: str | None) -> Any:
    return None if text is None else jsontext.loads(text)
