"""A vote from the page. It opens the next approval, or says why not and keeps the typing."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from approvals import clock
from approvals.documents import fold
from approvals.jsonvalues import same
from approvals.lifecycle import reasons, voting
from approvals.models import Action, Approval, Person
from approvals.pages import claims, conferring, previewing
from approvals.pages.controls.filling import Filling
from approvals.pages.places import Place
from approvals.pages.screen import Screen, Shown, replacements
from approvals.pages.standing import readable, standing
from approvals.pages.tags import last_vote_by
from approvals.problems import AlreadyEnded, Invalid, Problem, StaleDraft
from approvals.snapshots import snapshot

_EDITS_LEFT = (
    "Request changes sends your comment, but not your edits. "
    "Say in the comment what should change, then press it again."
)
_NO_REASON = "Choose a reason, then press Reject again."


def is_htmx(request: HttpRequest) -> bool:
    return bool(HtmxDetails(request))


def decide(request: HttpRequest, person: Person, place: Place, id: UUID) -> HttpResponse:
    with snapshot():
        shown = get_object_or_404(readable(person), pk=id)
        if previewing.is_wanted(request):
            return _preview(request, person, place, shown)
        filling = Filling(shown, request.POST)
        try:
            ballot = _ballot(request, person, shown, filling)
        except Problem as problem:
            return _refuse(request, person, place, shown, problem, filling)
    try:
        decided = voting.vote(person, id, ballot)
    except Problem as problem:
        with snapshot():
            approval = get_object_or_404(readable(person), pk=id)
            return _refuse(request, person, place, approval, problem, filling)
    return go_on_to(request, *claims.next_after(request, person, decided, place))


def go_on_to(request: HttpRequest, following: Approval | None, place: Place) -> HttpResponse:
    url = (following.get_absolute_url() if following else "/") + place.query
    if is_htmx(request):
        return HttpResponseClientRedirect(url)
    return HttpResponseRedirect(url, status=303)


def _preview(
    request: HttpRequest, person: Person, place: Place, approval: Approval
) -> HttpResponse:
    filling = previewing.read(approval, request.POST)
    if _has_voted_from(request, person, approval):
        # Back or a reload has sent this again, or the answer to the vote was lost.
        if is_htmx(request):
            return HttpResponse(Screen(person, place, approval).changes((), request.POST))
        screen = Screen(person, replace(place, decided=approval.id), approval)
        return screen.page(request, comment=request.POST.get("comment", ""), kept=filling.typing)
    if problem := _why_pointless(request, person, approval):
        return _refuse(request, person, place, approval, problem, filling)
    if is_htmx(request):
        return HttpResponse(Screen(person, place, approval).preview(filling))
    comment = request.POST.get("comment", "")
    return Screen(person, place, approval).page(request, comment=comment, filling=filling)


def _has_voted_from(request: HttpRequest, person: Person, approval: Approval) -> bool:
    """Whether the person has a vote that stands, on the draft that this page was drawn with."""
    vote, shown = last_vote_by(approval, person), Shown.read(request.POST)
    return vote is not None and not vote.voided_at and vote.draft_hash == shown.draft_hash


def _why_pointless(request: HttpRequest, person: Person, approval: Approval) -> Problem | None:
    """Why no vote from this page could count, whatever it said."""
    if obstacle := standing(person, approval, clock.now()).obstacle:
        return voting.why_not_eligible(person, approval) or AlreadyEnded(obstacle)
    if fold(request.POST.get("draft_hash", "")) != approval.draft_hash:
        return StaleDraft("The draft has changed.")
    return None


class _Unfinished(Invalid):
    """Something that the reviewer can put right on the page, in words for them."""


def _ballot(
    request: HttpRequest, person: Person, approval: Approval, filling: Filling
) -> dict[str, Any]:
    ballot = {name: request.POST.get(name, "") for name in ("action", "draft_hash", "comment")}
    action, unfinished = fold(ballot["action"]), ""
    if action == Action.APPROVE:
        ballot |= filling.read()
        if filling.faults:
            unfinished = " ".join(map(str, filling.unplaced_faults)) or "Correct what is marked."
        else:
            unfinished = previewing.surprise(person, filling, request.POST)
    elif action == Action.REJECT and approval.policy.reasons:
        ballot["reason"] = reasons.as_listed(approval.policy, request.POST.get("reason", ""))
        if ballot["reason"] not in approval.policy.reasons:
            unfinished = _NO_REASON
    elif action == Action.REQUEST_CHANGES and approval.revisable:
        if "without_edits" not in request.POST and _leaves_edits(request, approval):
            unfinished = _EDITS_LEFT
        elif not ballot["comment"].strip():
            unfinished = "Say in the comment what should change."
    unfinished = unfinished or conferring.unsent(request.POST)
    if not unfinished:
        return ballot
    # Nobody should be asked to correct a vote that could not count anyway.
    raise _why_pointless(request, person, approval) or _Unfinished(unfinished)


def _leaves_edits(request: HttpRequest, approval: Approval) -> bool:
    typed = previewing.read(approval, request.POST)
    is_misread = any(fault.pointer.startswith("/draft") for fault in typed.faults)
    return is_misread or not same(typed.draft, approval.current_draft)


def _refuse(
    request: HttpRequest,
    person: Person,
    place: Place,
    approval: Approval,
    problem: Problem,
    filling: Filling,
) -> HttpResponse:
    comment = request.POST.get("comment", "")
    context = {
        "reason": _reason(problem, person, approval, comment),
        # Without htmx the answer is a whole page, which already shows the current draft.
        "must_reload": isinstance(problem, StaleDraft) and is_htmx(request),
        "is_preview": previewing.is_wanted(request),
        "is_unfinished": isinstance(problem, _Unfinished),
        "is_about_faults": isinstance(problem, _Unfinished) and bool(filling.faults),
        "lacks_reason": problem.detail == _NO_REASON,
        "has_warned": problem.detail == _EDITS_LEFT or "without_edits" in request.POST,
        "url": approval.get_absolute_url() + place.onward,
    }
    refusal = render_to_string("inbox/refusal.html", context)
    screen = Screen(person, place, approval)
    # Typing that was meant for one draft must never be laid over another.
    still_fits = _why_pointless(request, person, approval) is None
    if still_fits and not filling.faults:
        # Only a vote to approve has read the typing, and the page must show what it changes.
        filling = previewing.read(approval, request.POST)
    if is_htmx(request):
        # htmx swaps only a success. The page takes any other answer for a failure to get through.
        changes = screen.changes((), request.POST, filling if still_fits else None)
        return HttpResponse(replacements({"refusal": refusal}) + changes)
    typed: dict[str, Any] = {"filling": filling} if still_fits else {"kept": filling.typing}
    return screen.page(request, problem.status, refusal=refusal, comment=comment, **typed)


def _reason(problem: Problem, person: Person, approval: Approval, comment: str) -> str:
    match problem:
        case AlreadyEnded():
            return f"It had already ended. {standing(person, approval, clock.now()).obstacle}"
        case StaleDraft():
            return "The draft that you read is not the one up for approval. Read it again first."
        case Invalid() if any(fault.pointer == "/comment" for fault in problem.faults):
            return fault_in(comment)
        case Invalid() if any(fault.pointer.startswith("/answers") for fault in problem.faults):
            return problem.detail
        case Invalid() if not isinstance(problem, _Unfinished):
            return "The form was incomplete. Choose Approve or Reject again."
    return problem.detail


def fault_in(comment: str) -> str:
    if "\0" in comment:
        return "The comment holds a NUL character, which cannot be stored."
    length = len(comment.replace("\r\n", "\n").strip())
    return (
        f"The comment has {length:,} characters, and may have {voting.LONGEST_COMMENT:,} at most."
    )
