"""What a revision's reviewers need from the rounds before it: what was said, and what changed.

Each sees only the rounds that they may read. A revision may have had private details taken out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.utils.safestring import mark_safe

from approvals.access import visibility
from approvals.grounds import deciding_rule
from approvals.models import Action, Approval, Event, EventType, Person, Status
from approvals.pages.attachments import revisions
from approvals.pages.rendering import changes
from approvals.pages.rendering.changes import ABSENT, Changes, Difference

MOST_ROUNDS = 5
MOST_COMMENTS = 30
_ENDINGS = {
    Status.CHANGES_REQUESTED: "{} requested changes",
    Status.REJECTED: "{} rejected it",
    Status.CANCELLED: "It was cancelled",
    Status.EXPIRED: "It expired",
}
_DEEDS = {EventType.COMMENTED: "{} commented", EventType.VOTED: "{} approved"}


@dataclass(frozen=True)
class Remark:
    sentence: str
    at: datetime
    comment: str


@dataclass(frozen=True)
class Round:
    # 1 for the last round.
    ago: int
    url: str
    remarks: list[Remark]


@dataclass(frozen=True)
class History:
    # Both are None if the reader may not read the last round.
    last_round: Round | None
    changes: Changes | None
    file_changes: list[revisions.FileChange]
    # The latest first.
    earlier_rounds: list[Round]
    has_older_rounds: bool
    has_older_comments: bool
    # Then there are no `changes` either.
    is_last_erased: bool


def history(approval: Approval, reader: Person) -> History | None:
    """The same few queries, however many rounds there were."""
    if approval.revises_id is None:
        return None
    links = ["__".join(["revises"] * steps) for steps in range(1, MOST_ROUNDS + 2)]
    chain = [id for id in Approval.objects.values_list(*links).get(pk=approval.pk) if id]
    readable = visibility.readable_by(reader).filter(pk__in=chain).only("pk")
    urls = {each.pk: each.get_absolute_url() for each in readable}
    if not (ids := [id for id in chain[:MOST_ROUNDS] if id in urls]):
        return None
    events = Event.objects.filter(approval__in=ids).order_by("-id")
    comments = list(events.filter(type=EventType.COMMENTED)[: MOST_COMMENTS + 1])
    verdicts = events.filter(type__in=[EventType.VOTED, EventType.DECIDED])
    said = [*comments[:MOST_COMMENTS], *filter(_is_worth_reading, verdicts)]
    rounds = [Round(chain.index(id) + 1, urls[id], _remarks(said, id)) for id in ids]
    last_round, changed, file_changes, is_erased = None, None, [], False
    if approval.revises_id in urls:
        compared = ("title", "context", "draft", "edited_draft", "attachments")
        shown = Approval.objects.only(*compared, "erased_at")
        last_round, last = rounds.pop(0), shown.get(pk=approval.revises_id)
        if not (is_erased := last.erased_at is not None):
            changed = changes.render(_differences(last, approval))
            file_changes = revisions.between(last.attachments or [], approval.attachments or [])
    return History(
        last_round,
        changed,
        file_changes,
        rounds,
        has_older_rounds=len(urls) > len(ids),
        has_older_comments=len(comments) > MOST_COMMENTS,
        is_last_erased=is_erased,
    )


def _differences(last: Approval, this: Approval) -> Iterator[Difference]:
    if last.title != this.title:
        yield Difference(mark_safe("The title"), last.title, this.title)
    # The draft comes before the context, which must not use up the room for it.
    yield from changes.between_drafts(last.current_draft, this.draft)
    if (last.context or "") != (this.context or ""):
        yield Difference(mark_safe("The context"), last.context or ABSENT, this.context or ABSENT)


def _is_worth_reading(event: Event) -> bool:
    if event.type == EventType.DECIDED:
        return True
    # Any other vote ends its round, and the decision repeats its comment.
    return event.data["action"] == Action.APPROVE and bool(event.data["comment"])


def _remarks(events: list[Event], round_id: UUID) -> list[Remark]:
    return [
        Remark(_sentence(event), event.at, event.data.get("comment") or "")
        for event in sorted(events, key=lambda event: event.pk)
        if event.approval_id == round_id
    ]


def _sentence(event: Event) -> str:
    is_decision = event.type == EventType.DECIDED
    wording = _ENDINGS[event.data["outcome"]] if is_decision else _DEEDS[EventType(event.type)]
    rule = deciding_rule(event)
    return wording.format(f"Rule {rule}" if rule else event.actor["name"])
