"""The page that lists what is stuck, cause by cause."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from approvals import clock
from approvals.admin.base import signed_in
from approvals.models import Person
from waypost.operations import frame
from waypost.operations.diagnosis import CAUSES
from waypost.operations.diagnosis.causes import MOST, Cause, Finding
from waypost.operations.stuck.fixes import FIXES, obstacles_to
from waypost.operations.stuck.mending import MEND

_MOST_ROWS = 20
_MOST_GROUPS = 20


@dataclass(frozen=True)
class Row:
    finding: Finding
    # Each fix of its cause that would be refused: the label, and the reason.
    obstacles: list[tuple[str, str]]


@dataclass(frozen=True)
class Group:
    scope: str
    count: int
    rows: list[Row]
    # Each fix that may work on some row, shown or not: the remedy, and its label.
    buttons: list[tuple[str, str]]

    @property
    def not_shown(self) -> int:
        return self.count - len(self.rows)


@dataclass(frozen=True)
class Section:
    cause: Cause
    count: int
    groups: list[Group]

    @property
    def may_be_more(self) -> bool:
        return self.count == MOST

    @property
    def left_out(self) -> int:
        return self.count - sum(group.count for group in self.groups)


@require_safe
def panel(request: HttpRequest) -> HttpResponse:
    now = clock.now()
    sections = [
        each
        for cause in CAUSES.values()
        if (each := _section(cause, now, signed_in(request))).count
    ]
    return frame.page(
        request,
        "stuck",
        "Stuck",
        stuck=[section for section in sections if section.cause.is_stuck],
        noted=[section for section in sections if not section.cause.is_stuck],
        may_mend=request.user.has_perm(MEND),
        selects_none=request.GET.get("select") == "none",
    )


def _section(cause: Cause, now: datetime, reader: Person) -> Section:
    findings, by_scope = cause.find(now), defaultdict(list)
    for finding in findings:
        by_scope[finding.scope].append(finding)
    groups = [_group(cause, reader, *each) for each in islice(by_scope.items(), _MOST_GROUPS)]
    return Section(cause, len(findings), groups)


def _group(cause: Cause, reader: Person, scope: str, findings: list[Finding]) -> Group:
    shown = findings[:_MOST_ROWS]
    obstacles = obstacles_to(cause.remedies, shown, reader)
    rows = [
        Row(each, [(FIXES[fix].label, why[each]) for fix, why in obstacles.items() if each in why])
        for each in shown
    ]
    buttons = [
        (str(fix), FIXES[fix].label) for fix, why in obstacles.items() if len(why) < len(findings)
    ]
    return Group(scope, len(findings), rows, buttons)
