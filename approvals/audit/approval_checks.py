"""Comparing stored approvals, votes and uses with what their events say.

This needs no leaves, so it also covers what is not yet sealed, and what was changed before it was.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple
from uuid import UUID

from waypost_client.proof.keys import SealKeys

from approvals import jsontext, sql
from approvals.audit import contents, keys, leaf_checks, rows
from approvals.audit.rows import ApprovalRow, EventRow
from approvals.jsonvalues import same
from approvals.models import EventType, Status
from approvals.models.approvals import hash_of_draft, with_answers
from approvals.problems import RecordAltered
from approvals.sql import hex_of, stamp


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


_VOTES = sql.Statement(f"""
    SELECT {hex_of("approval_id")}, vote.id, voter.username, absent.username,
        {stamp("at")}, {stamp("voided_at")}, draft IS NOT NULL,
        actor, on_behalf_of, action, comment, reason, draft_hash, answers, stage
    FROM approvals_vote AS vote
    LEFT JOIN approvals_person AS voter ON voter.id = person_id
    LEFT JOIN approvals_person AS absent ON absent.id = represented_id
    WHERE approval_id IN ($1)
""")
_REDEMPTIONS = sql.Statement(f"""
    SELECT {hex_of("approval_id")}, {stamp("redeemed_at")} FROM approvals_use
    WHERE approval_id IN ($1) AND redeemed_at IS NOT NULL
""")
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


def first_fault(approval_id: UUID) -> str | None:
    """Against its leaves too. Call it in a snapshot, or under the approval's lock."""
    id = approval_id.hex
    against_leaves = leaf_checks.faults_of_trails([id]).values()
    return next(iter(against_leaves), None) or next(faults([id], keys.public_seal_keys()), None)


def refuse_if_altered(approval_id: UUID) -> None:
    """Before Waypost signs anything about an approval."""
    if first_fault(approval_id):
        raise RecordAltered(
            "What is stored of this approval disagrees with the audit log, so Waypost signs "
            "nothing about it. An operator can see why with `waypost verifyaudit`."
        )


def faults(ids: Collection[str], public: SealKeys) -> Iterator[str]:
    """In a snapshot."""
    events, votes = defaultdict(list), defaultdict(list)
    for event in rows.events_of(ids):
        events[event.approval].append(event)
    for vote in sorted(map(_VoteRow._make, rows.each_of(_VOTES, ids)), key=lambda vote: vote.id):
        votes[vote.approval].append(vote)
    redeemed_at = dict(rows.each_of(_REDEMPTIONS, ids))
    for approval in rows.approvals_with(ids):
        trail = _Trail(approval, events[approval.id], votes[approval.id])
        try:
            found = list(trail.faults(redeemed_at.get(approval.id), public))
        except _DAMAGE:
            found = ["It, a vote or an event of it cannot be read."]
        yield from (f"Approval {approval.id}: {fault}" for fault in found)


class _Trail:
    def __init__(
        self, approval: ApprovalRow, events: list[EventRow], votes: list[_VoteRow]
    ) -> None:
        self._approval, self._events, self._votes = approval, events, votes

    def faults(self, redeemed_at: str | None, public: SealKeys) -> Iterator[str]:
        approval, registrations = self._approval, self._of(EventType.REGISTERED)
        if len(registrations) != 1 or self._events[0].type != EventType.REGISTERED:
            yield "Its trail does not begin with its one registration."
            return
        registered = jsontext.loads(registrations[0].data)
        if (approval.created_at, approval.policy_name) != (
            registrations[0].at,
            registered["policy"],
        ):
            yield f"Its time or its policy is not that of event {registrations[0].id}."
        yield from self._vote_faults()
        decision = _parsed(approval.decision_text)
        yield from self._decision_faults(decision)
        if [event.at for event in self._of(EventType.REDEEMED)] != [redeemed_at] * bool(
            redeemed_at
        ):
            yield "Its events disagree on whether, or when, it was redeemed."
        if erasure := leaf_checks.erasure_among(self._events, public):
            if erasure.fields.get("remains") != contents.remains_of(approval):
                yield f"It was changed after event {erasure.event.id} erased it."
        elif approval.erased_at:
            yield "It is marked as erased, and no signed erasure explains it."
        else:
            yield from self._draft_faults(registered["draft_hash"], decision)

    def _of(self, type: EventType) -> list[EventRow]:
        return [event for event in self._events if event.type == type]

    def _vote_faults(self) -> Iterator[str]:
        voted, edits = self._of(EventType.VOTED), self._of(EventType.EDITED)
        if len(voted) != len(self._votes):
            yield f"Its stored votes number {len(self._votes)}, and their events {len(voted)}."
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
                or _parsed(vote.on_behalf_of) != absent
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
        columns = (approval.status, approval.decided_at, approval.rule)
        if (
            len(endings) > 1
            or columns != (said["outcome"], event.at, said.get("rule"))
            or any(decision[name] != value for name, value in expected.items())
        ):
            yield f"Its decision is not the one that event {event.id} tells of."

    def _draft_faults(self, registered_hash: str, decision: Any) -> Iterator[str]:
        """Works the draft, the answers and their hash out again, from the votes."""
        approval, answers = self._approval, dict[str, Any]()
        seen = (approval.title, approval.context, _parsed(approval.attachments))
        draft = registered = _parsed(approval.draft)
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
                draft = _parsed(rows.edited_draft(approval.id, latest))
            if vote.has_draft or not same(before, answers):
                latest = hash_of_draft(*seen, draft, answers, after=latest)
        stored = (_parsed(approval.edited_draft) or registered, jsontext.loads(approval.answers))
        if approval.draft_hash != latest or not same([*stored], [draft, answers]):
            yield "Its current draft or answers are not those that its votes left."
        elif decision and not (
            decision["draft_hash"] == latest
            and same(decision["answers"], answers)
            and same(decision["draft"], None if decision["draft_omitted"] else draft)
        ):
            yield "Its decision has another draft or other answers than those that were decided."


def _parsed(text: str | None) -> Any:
    return None if text is None else jsontext.loads(text)
