"""Pending approvals that will get no decision as things stand."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from approvals import forecasts
from approvals.access import shortages
from approvals.models import Approval, Event, EventType, Probe, Status
from approvals.pages.tags import in_words
from approvals.snapshots import snapshot
from waypost.operations.diagnosis.causes import MOST, Cause, Finding, Remedy
from waypost.operations.wording import roughly

# A deadline is near in the last fifth of an approval's time, and no sooner than this before it.
NEAR_AT_MOST = timedelta(hours=2)
_NEAR_SHARE = 5
_SIGNS_OF_LIFE = (EventType.VOTED, EventType.REASSIGNED)
ORPHANS_SHOWN_FOR = timedelta(days=1)


@snapshot()
def _short_of_people(now: datetime, among: list[Approval] | None = None) -> list[Finding]:
    short = shortages.by_seating(among)
    stranded = Approval.objects.filter(status=Status.PENDING, seating__in=short)
    if among is not None:
        stranded = stranded.filter(pk__in=[each.pk for each in among])
    stranded = stranded.only("title", "key", "policy_name", "seating", "stage_opened_at")
    return [
        _finding(approval, _in_words(short[approval.seating]), approval.stage_opened_at)
        for approval in sorted(stranded[:MOST], key=lambda each: each.stage_opened_at)
    ]


def _in_words(lack: shortages.Shortage) -> str:
    left = f"only {lack.able} can give one" if lack.able else "nobody can give one"
    if lack.ends_with_escalation:
        left = "nobody can give one until it escalates"
    others = f" (and {lack.unnamed:,} more)" if lack.unnamed else ""
    detail = (
        f"Stage {lack.stage} needs {lack.needed} more approval{pluralize(lack.needed)} from "
        f"{in_words(lack.reviewers)}{others}, and {left}."
    )
    if gone := lack.deactivated:
        names = get_text_list([*gone], "and")
        detail += f" {names} {pluralize(gone, 'has,have')} been deactivated."
    return detail


def _unchecked(now: datetime) -> Iterator[Finding]:
    if shortages.leaves_some_unchecked():
        detail = f"They fall into more than {shortages.MOST_SEATINGS:,} sets."
        yield Finding("queue", "approvals", "Pending approvals", detail, now)


@snapshot()
def _about_to_expire(now: datetime, among: list[Approval] | None = None) -> list[Finding]:
    soon = Approval.objects.filter(status=Status.PENDING, deadline_at__gt=now)
    soon = soon.filter(deadline_at__lte=now + NEAR_AT_MOST).order_by("deadline_at")
    candidates = soon.only("status", "created_at", "deadline_at")[:MOST] if among is None else among
    near = {
        each.pk: since
        for each in candidates
        if each.is_pending and (since := _near_from(each)) <= now < each.deadline_at
    }
    if not near:
        return []
    short = shortages.by_seating(among)
    stirrings = Event.objects.filter(approval__in=near, type__in=_SIGNS_OF_LIFE).order_by("id")
    stirred_at = dict(stirrings.values_list("approval", "at"))
    approvals = Approval.objects.filter(pk__in=near, status=Status.PENDING).order_by("deadline_at")
    approvals = approvals.only("title", "key", "policy_name", "seating", *forecasts.FIELDS)
    foreseen, findings = forecasts.forecasts(approvals, now), []
    for approval in approvals:
        if approval.seating in short or foreseen[approval.pk].approves:
            continue
        last, stirred = approval.levels[-1], stirred_at.get(approval.id)
        if last.at <= now and not (stirred and stirred > max(last.at, near[approval.id])):
            left = roughly(approval.deadline_at - now)
            detail = f"No answer from {in_words(last.reviewers)}. Its deadline is in {left}."
            findings.append(_finding(approval, detail, last.at))
    return findings


def _near_from(approval: Approval) -> datetime:
    length = approval.deadline_at - approval.created_at
    return approval.deadline_at - min(length / _NEAR_SHARE, NEAR_AT_MOST)


def _orphaned(now: datetime) -> Iterator[Finding]:
    found = Probe.objects.filter(found_at__gte=now - ORPHANS_SHOWN_FOR).order_by("-found_at")
    lean = found.select_related("approval").only(
        "found_at", "finding", "approval__title", "approval__key", "approval__policy_name"
    )
    return (_finding(probe.approval, probe.finding, probe.found_at) for probe in lean[:MOST])


def _finding(approval: Approval, detail: str, since: datetime | None) -> Finding:
    scope = f"policy {approval.policy_name}" if approval.policy_name else "inline policies"
    id, page = approval.id.hex, approval.get_absolute_url()
    return Finding("approval", id, approval.title, detail, since, scope, page, label=approval.key)


CAUSES = [
    Cause(
        "too_few_reviewers",
        "Too few people can vote",
        "Reviewers have left, or have used their vote in an earlier stage. Where a group is asked, "
        "putting someone in it mends all of its approvals at once.",
        _short_of_people,
        (Remedy.ADD_REVIEWERS, Remedy.CANCEL_APPROVAL),
        search_among=_short_of_people,
    ),
    Cause(
        "about_to_expire",
        "Nobody answers and the deadline is near",
        "Everyone whom the policy can ask has been asked. Ask someone else, or give them longer.",
        _about_to_expire,
        (Remedy.ADD_REVIEWERS, Remedy.EXTEND),
        search_among=_about_to_expire,
    ),
    Cause(
        "not_all_checked",
        "Some approvals were not checked",
        "Those with too few reviewers may be missing here until their deadline is near.",
        _unchecked,
        is_stuck=False,
    ),
    Cause(
        "execution_ended",
        "The workflow ended first",
        "Waypost cancelled these in the last day, so that nobody reviews for nothing. If there "
        "are many, find out what ends the executions.",
        _orphaned,
        is_stuck=False,
    ),
]
