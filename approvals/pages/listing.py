"""The inbox's list and its counts, which come from the same queries so that they agree."""

from dataclasses import dataclass, replace
from operator import attrgetter
from typing import TypeVar

from django.db.models import Q, QuerySet
from django.utils.functional import cached_property

from approvals import forecasts
from approvals.access import claims, free_approvals, hand_overs
from approvals.access.shortlists import Read, Shortlists
from approvals.access.visibility import Reach, check_waits, still_open
from approvals.grounds import deciding_rule
from approvals.models import Approval, Event, EventType
from approvals.pages.filters import crowded_out
from approvals.pages.holders import Holders
from approvals.pages.places import Cursor, Place, Tab
from approvals.pages.trail import sentence

PAGE_SIZE = 50
LARGEST_COUNT = 999
# How far down a tab the filters look for the names that they offer.
ROWS_SAMPLED = 1000

_LABELS = {Tab.WAITING: "Waiting for me", Tab.CHECKS: "Spot checks"}
_ORDERS = {
    Tab.WAITING: "deadline_at",
    Tab.ESCALATED: "deadline_at",
    Tab.DECIDED: "-decided_at",
    Tab.ALL: "-created_at",
    Tab.CHECKS: "spot_check__lapses_at",
}
_ROW = (
    *("title", "run", "status", "rules", "draft_hash", "service__name", "claim_for"),
    *("stage", "stages_applying", "level", "assignee", "created_at", "deadline_at", "decided_at"),
    *forecasts.FIELDS,
)

Row = TypeVar("Row")


@dataclass(frozen=True)
class TabLink:
    label: str
    place: Place
    # Empty for none, and for the tabs that only ever grow.
    count: str


@dataclass(frozen=True)
class Line:
    """A row of the list. It has a forecast while it is pending, and afterwards an ending."""

    approval: Approval
    forecast: forecasts.Forecast | None
    # Such as "Approved by finance-1". Empty if it was the deadline that ended it.
    ending: str
    # A hand-over lapses while its assignee is away, or cannot vote.
    is_handed_over: bool
    holders: Holders


class _Lists:
    """One person's approvals at any place in the inbox."""

    def __init__(self, reach: Reach) -> None:
        self._reach, self._shortlists = reach, Shortlists(reach)

    def at(self, place: Place) -> QuerySet[Approval]:
        theirs = self._everyones(place).filter(self._theirs(place.tab))
        return place.filters.narrow(theirs, self._reach)

    def first(self, count: int, place: Place, read: Read[Row]) -> list[Row]:
        if place.tab is Tab.CHECKS and not self._any_check_waits:
            return []
        if self._reads_all_at(place) and not place.tab.is_personal:
            return list(read(self.at(place))[:count])
        among, with_owned = self._everyones(place), not place.tab.is_personal
        return self._shortlists.first(
            count, self.at(place), read, among=among, with_owned=with_owned
        )

    def count(self, place: Place) -> int:
        # Any small column would do.
        return len(self.first(LARGEST_COUNT + 1, place, lambda rows: rows.values_list("stage")))

    @cached_property
    def has_a_queue(self) -> bool:
        """Where no policy has claims, this one look at an index is all that they cost."""
        return free_approvals.any_is_queued(self._reach.every_name, self._reach.now)

    def others_hold_any(self, place: Place) -> bool:
        if not self.has_a_queue:
            return False
        held = Approval.objects.filter(self._reach.is_held_by_others())
        return place.filters.narrow(held, self._reach).exists()

    @cached_property
    def _any_check_waits(self) -> bool:
        """Where nobody samples, this one look at an index is all that spot checks cost."""
        return self._everyones(Place(Tab.CHECKS)).values_list("pk").first() is not None

    def _reads_all_at(self, place: Place) -> bool:
        is_own = bool(place.filters.owned) or place.filters.policy in self._reach.owned
        return bool(self._reach.person.role) or is_own

    def _everyones(self, place: Place) -> QuerySet[Approval]:
        approvals = still_open(self._reach.now) if place.tab.is_pending else Approval.objects.all()
        if place.tab is Tab.ESCALATED:
            approvals = approvals.filter(level__gt=0)
        elif place.tab is Tab.DECIDED:
            # With the times, a shortlist's walk begins and ends where the list does.
            times = place.filters.on_decision("since", "until")
            approvals = approvals.filter(times, decided_at__isnull=False)
        elif place.tab is Tab.CHECKS:
            approvals = approvals.filter(check_waits(self._reach.now))
        return _in_order(approvals, place.tab, place.after)

    def _theirs(self, tab: Tab) -> Q:
        if tab is Tab.WAITING:
            return self._reach.is_awaited()
        if tab is Tab.CHECKS:
            return self._reach.may_check()
        return self._reach.may_read()


@dataclass(frozen=True)
class Listing:
    place: Place
    tabs: list[TabLink]
    rows: list[Approval]
    next_page: Place | None
    lists: _Lists
    lines: list[Line]

    @property
    def is_whole(self) -> bool:
        """Whether it shows all that its tab has."""
        return not (self.place.filters or self.place.after or self.next_page)

    @property
    def waiting(self) -> str:
        return self.tabs[0].count

    @property
    def checks(self) -> TabLink | None:
        return next((link for link in self.tabs if link.place.tab is Tab.CHECKS), None)

    @cached_property
    def claimed(self) -> Place | None:
        """Where to see what colleagues hold, if that is why nothing waits for the reader."""
        is_empty = self.place.tab is Tab.WAITING and not (self.rows or self.place.after)
        if not (is_empty and self.lists.others_hold_any(self.place)):
            return None
        return Place(filters=replace(self.place.filters, claimed="true")).on(Tab.ALL)

    @property
    def has_claims(self) -> bool:
        if any(row.claim_for for row in self.rows) or self.claimed:
            return True
        return bool(self.place.after or self.next_page) and self.lists.has_a_queue

    @cached_property
    def choices(self) -> dict[str, list[str]]:
        """The names to filter by. They come from the list, so they tell the reader nothing new."""
        sample = self.lists.first(
            ROWS_SAMPLED,
            self.place.unfiltered,
            lambda rows: rows.values_list("service__name", "policy_name"),
        )
        pairs = {*sample, (self.place.filters.service, self.place.filters.policy)}
        if len(sample) == ROWS_SAMPLED:
            seen, is_pending = {service for service, _ in sample}, self.place.tab.is_pending
            unfiltered = self.lists.at(self.place.unfiltered)
            pairs |= crowded_out(unfiltered, seen, ROWS_SAMPLED, is_pending=is_pending)
        return {
            "services": sorted({service for service, _ in pairs if service}),
            "policies": sorted({policy for _, policy in pairs if policy}),
        }


def listing(reach: Reach, place: Place) -> Listing:
    lists = _Lists(reach)
    rows = lists.first(
        PAGE_SIZE + 1, place, lambda rows: _only(rows.select_related("service"), place.tab, *_ROW)
    )
    next_page = None
    if len(rows) > PAGE_SIZE:
        rows.pop()
        next_page = replace(place.start, after=_cursor_at(rows[-1], place.tab))
    is_whole = not (place.after or next_page)
    counts = {
        tab: len(rows) if tab is place.tab and is_whole else lists.count(place.on(tab))
        for tab in Tab
        if tab.is_pending or tab.is_personal
    }
    tabs = [
        TabLink(_LABELS.get(tab, tab.title()), place.on(tab), _badge(counts.get(tab, 0)))
        for tab in Tab
        if tab is not Tab.CHECKS or counts[tab] or tab is place.tab
    ]
    return Listing(place, tabs, rows, next_page, lists, _lines(rows, reach))


def _lines(rows: list[Approval], reach: Reach) -> list[Line]:
    # The event says who decided, without the copy of the draft that the decision holds.
    ended = [row for row in rows if not row.is_pending]
    events = Event.objects.filter(approval__in=ended, type=EventType.DECIDED).order_by()
    named = (event for event in events if event.actor["type"] != "policy" or deciding_rule(event))
    endings = {event.approval_id: sentence(event) for event in named}
    foreseen, handed = forecasts.forecasts(rows, reach.now), hand_overs.holding(rows, reach.now)
    live = claims.live(rows, reach.now)
    return [
        Line(
            row,
            foreseen.get(row.pk),
            endings.get(row.pk, ""),
            row.pk in handed,
            Holders.among(live.get(row.pk, []), reach.person),
        )
        for row in rows
    ]


def next_to_decide(
    reach: Reach, decided: Approval, place: Place, *wanted: Q
) -> tuple[Approval | None, Place]:
    return _next_on(Tab.WAITING, reach, decided, place.after_voting_on(decided.id), *wanted)


def next_to_check(reach: Reach, checked: Approval, place: Place) -> tuple[Approval | None, Place]:
    return _next_on(Tab.CHECKS, reach, checked, place.after_checking(checked.id))


def _next_on(
    tab: Tab, reach: Reach, done: Approval, place: Place, *wanted: Q
) -> tuple[Approval | None, Place]:
    """The one below it in the list, so that those skipped on purpose come round last.

    With it comes the place to show it at, which is the same page unless it is on an earlier one.
    """
    lists, start = _Lists(reach), place.on(tab)
    is_wanted = Q(*wanted, level__gte=1 if place.tab is Tab.ESCALATED else 0)
    for where in (replace(start, after=_cursor_at(done, tab)), start):
        found: list[Approval] = lists.first(
            1, where, lambda rows: _only(rows.filter(is_wanted), tab, "claim_for")
        )
        if found and place.after and place.after < _cursor_at(found[0], tab):
            return found[0], place
        if found:
            return found[0], replace(place, after=None)
    return None, replace(place, after=None)


def _in_order(approvals: QuerySet[Approval], tab: Tab, after: Cursor | None) -> QuerySet[Approval]:
    order = _ORDERS[tab]
    column = order.removeprefix("-")
    if after:
        onwards = Q((f"{column}__{'gte' if column == order else 'lte'}", after.at))
        approvals = approvals.filter(onwards).exclude(Q((column, after.at)), pk__lte=after.id)
    return approvals.order_by(order, "pk")


def _only(approvals: QuerySet[Approval], tab: Tab, *columns: str) -> QuerySet[Approval]:
    """These columns, and the one that the tab is in the order of."""
    joined = approvals.select_related("spot_check") if tab is Tab.CHECKS else approvals
    return joined.only(*columns, _ORDERS[tab].removeprefix("-"))


def _cursor_at(approval: Approval, tab: Tab) -> Cursor:
    column = _ORDERS[tab].removeprefix("-")
    return Cursor(attrgetter(column.replace("__", "."))(approval), approval.id)


def _badge(count: int) -> str:
    return f"{LARGEST_COUNT}+" if count > LARGEST_COUNT else str(count or "")
