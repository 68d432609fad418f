"""Who has claimed an approval, as one reader's page and list say it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils.text import get_text_list

from approvals.access import claims
from approvals.access.eligibility import Voter
from approvals.lifecycle.claims import in_the_way
from approvals.models import Approval, Claim, Event, EventType, Person

_RENEWALS_PER_CLAIM = 4
_LONGEST_PAUSE = timedelta(minutes=1)


@dataclass(frozen=True)
class Holders:
    own: Claim | None
    others: list[Claim]

    @classmethod
    def among(cls, live: Sequence[Claim], reader: Person) -> "Holders":
        own = next((claim for claim in live if claim.person_id == reader.pk), None)
        return cls(own, [claim for claim in live if claim is not own])

    @property
    def names(self) -> str:
        """Of the others."""
        return str(get_text_list([claim.person.actor.name for claim in self.others], "and"))

    @property
    def until(self) -> datetime | None:
        """When the reader's own claim lapses, or else the first of the others'."""
        shown = [self.own] if self.own else self.others
        return min((claim.until for claim in shown), default=None)


@dataclass(frozen=True)
class Loss:
    """How the reader's claim ended, if not by an act of their own."""

    # Empty if it lapsed.
    by: str = ""
    is_hand_over: bool = False


@dataclass(frozen=True)
class Claims:
    """Of an open approval whose policy has them."""

    holders: Holders
    places: int
    stop_approving: bool
    must_take_over: bool
    loss: Loss | None
    # The least time between two renewals from the page.
    pause_seconds: float


def claims_on(
    approval: Approval, reader: Person, voter: Voter | None, events: list[Event], now: datetime
) -> Claims:
    assert approval.claim_for is not None
    live = claims.live_on(approval, now)
    holders = Holders.among(live, reader)
    return Claims(
        holders,
        claims.places(approval),
        stop_approving=claims.others_hold_all(reader, approval, live),
        must_take_over=bool(voter and in_the_way(voter, approval, live)),
        loss=_loss(reader, approval.stage, events) if voter and not holders.own else None,
        pause_seconds=min(approval.claim_for / _RENEWALS_PER_CLAIM, _LONGEST_PAUSE).total_seconds(),
    )


def _loss(reader: Person, stage: int, events: list[Event]) -> Loss | None:
    for event in reversed(events):
        is_own = event.actor["type"] == "user" and event.actor["id"] == reader.username
        match event.type:
            case EventType.STAGE_OPENED if not event.data["again"]:
                return None
            case EventType.STAGE_OPENED | EventType.CLAIMED if event.data["stage"] != stage:
                return None
            case EventType.VOTED | EventType.RELEASED | EventType.REASSIGNED if is_own:
                return None
            case EventType.RELEASED if event.data["holder"]["id"] == reader.username:
                return Loss(event.actor["name"], is_hand_over=True)
            case EventType.CLAIMED if is_own:
                return Loss()
            case EventType.CLAIMED if event.data.get("taken_from", {}).get("id") == reader.username:
                return Loss(event.actor["name"])
    return None
