"""One verdict on several approvals from the list. Each is a vote of its own, with its result.

The results are a page of their own, so that Back and a reload send nothing again. So is the
question that comes first when a rejection needs reasons.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from approvals import clock, jsontext
from approvals.access import claims, visibility
from approvals.documents import fold
from approvals.lifecycle import voting
from approvals.lifecycle.ballots import Ballot
from approvals.models import Action, Approval, Person
from approvals.pages import listing
from approvals.pages.arrival import Arrival
from approvals.pages.bulk_reasons import questions
from approvals.pages.confirmations import Confirmation, confirmation_for
from approvals.pages.holders import Holders
from approvals.pages.places import Place, Tab
from approvals.pages.screen import Screen
from approvals.pages.standing import readable, standing, without_drafts
from approvals.problems import AlreadyEnded, Claimed, Invalid, Problem, StaleDraft
from approvals.snapshots import snapshot

_TEMPLATE = "inbox/bulk.html"
_UNSENT = "You had begun to edit or answer it, and the list sends neither. Open it to approve."
_COMMENTED = "You had typed a comment on it, which the list does not send. Open it to decide."
_WAS_CLAIMED = "Someone else had claimed it, so it was left out. Open it to decide."
_ENDED = "It had already ended."
# The session keeps what this many of the latest of each page show, for Back and a reload.
_SESSION_KEYS, _MOST_KEPT = {"results": "bulk_decisions", "reasons": "bulk_reasons"}, 5


@dataclass(frozen=True)
class Result:
    # None for one that the person cannot see.
    approval: Approval | None
    # Either the vote's confirmation, or why there was no vote.
    confirmation: Confirmation | None = None
    reason: str = ""


def decide(request: HttpRequest, person: Person, place: Place) -> HttpResponse:
    comment = request.POST.get("comment", "")
    try:
        listed = _listed(request.POST.getlist("item"))
        ballot = _ballot(fold(request.POST.get("verdict", "")), comment)
    except Invalid as problem:
        with snapshot():
            screen, said = Screen(person, place, None), {"reason": problem.detail, "kept": comment}
            return screen.page(request, problem.status, _TEMPLATE, **said)
    # A vote on one of these would drop what the reviewer has typed on its page.
    left_out = dict.fromkeys(request.POST.getlist("commented"), _COMMENTED)
    if ballot["action"] == Action.APPROVE:
        left_out |= dict.fromkeys(request.POST.getlist("unsent"), _UNSENT)
    commented = [id.hex for id in listed if id.hex in left_out]
    # The question about reasons has said that these are left out.
    left_out |= dict.fromkeys(request.POST.getlist("claimed"), _WAS_CLAIMED)
    voted_on = [id for id in listed if id.hex not in left_out]
    is_rejection = ballot["action"] == Action.REJECT
    rejected = _load(person, voted_on) if is_rejection else []
    claimed = _held_by_others(person, rejected)
    asked = questions([each for each in rejected if each not in claimed], request.POST.dict())
    if any(question.is_open for question in asked):
        unfinished = {
            "items": {id.hex: draft_hash for id, draft_hash in listed.items()},
            "commented": commented,
            "comment": comment.strip(),
            "answers": {question.name: question.answer for question in asked},
        }
        return _go_to(request, place, "reasons", unfinished)
    why = {each.pk: question.answer for question in asked for each in question.approvals}
    refusals = {
        id.hex: left_out.get(id.hex)
        or _vote(person, id, {**ballot, "draft_hash": draft_hash, "reason": why.get(id, "")})
        for id, draft_hash in listed.items()
    }
    done = {
        "verb": "rejected" if is_rejection else "approved",
        "reasons": refusals,
        "kept": comment.strip() if any(refusals.values()) else "",
    }
    return _go_to(request, place, "results", done)


def show(request: HttpRequest, person: Person, place: Place) -> HttpResponse:
    if "results" in request.GET:
        return _show_results(request, person, place)
    if unfinished := _kept(request, "reasons"):
        return _ask_for_reasons(request, person, place, unfinished)
    return HttpResponseRedirect(f"/{place.onward}")


def _go_to(request: HttpRequest, place: Place, page: str, content: Any) -> HttpResponse:
    # Both halves of a double click get the same name, so either may be the last to save it.
    sent = [request.POST.getlist(field) for field in ("verdict", "comment", "item")]
    name, key = jsontext.digest(sent)[-16:], _SESSION_KEYS[page]
    others = [each for each in request.session.get(key, []) if each[0] != name]
    request.session[key] = [*others, [name, content]][-_MOST_KEPT:]
    url = f"{request.path}{place.onward}{'&' if place.onward else '?'}{page}={name}"
    return HttpResponseRedirect(url, status=HTTPStatus.SEE_OTHER)


def _kept(request: HttpRequest, page: str) -> Any:
    return dict(request.session.get(_SESSION_KEYS[page], [])).get(request.GET.get(page))


def _load(person: Person, ids: Iterable[UUID]) -> list[Approval]:
    columns = ("title", "status", "policy_name", "rules", "attachments")
    for_claims = ("claim_for", "stage", "stages_applying")
    approvals = visibility.readable_by(person).only(*columns, *for_claims)
    return list(approvals.filter(pk__in=ids).order_by("deadline_at", "pk"))


def _held_by_others(person: Person, approvals: list[Approval]) -> dict[Approval, str]:
    """Those that a vote in bulk would leave out, each with its holders' names."""
    live = claims.live(approvals, clock.now())
    return {
        each: Holders.among(live[each.pk], person).names
        for each in approvals
        if claims.others_hold_all(person, each, live.get(each.pk, []))
    }


@snapshot()
def _ask_for_reasons(
    request: HttpRequest, person: Person, place: Place, unfinished: dict[str, Any]
) -> HttpResponse:
    items, commented = unfinished["items"], unfinished["commented"]
    selected = _load(person, [UUID(id) for id in items if id not in commented])
    claimed = _held_by_others(person, selected)
    pending = [each for each in selected if each.is_pending and each not in claimed]
    if not (asked := questions(pending, unfinished["answers"])):
        fate = "have ended, or others have claimed them" if claimed else "have ended"
        messages.info(request, f"The approvals that needed a reason {fate}.")
        return HttpResponseRedirect(f"/{place.onward}")
    return Screen(person, place, None).page(
        request,
        HTTPStatus.OK,
        "inbox/bulk_reasons.html",
        questions=asked,
        others=[approval for approval in pending if not approval.policy.reasons],
        items=[f"{id} {draft_hash}" for id, draft_hash in items.items()],
        commented=commented,
        claimed=list(claimed.items()),
        comment=unfinished["comment"],
    )


def _show_results(request: HttpRequest, person: Person, place: Place) -> HttpResponse:
    if (done := _kept(request, "results")) is None:
        messages.info(request, "Those results are no longer kept. Each approval shows its votes.")
        return HttpResponseRedirect(f"/{place.on(Tab.ALL).query}")
    reasons = {UUID(id): reason for id, reason in done["reasons"].items()}
    with snapshot():
        approvals = without_drafts(readable(person)).in_bulk(reasons)
        results = [_result(person, approvals.get(id), reason) for id, reason in reasons.items()]
        refused = sum(result.confirmation is None for result in results)
        return Screen(person, place, None).page(
            request,
            HTTPStatus.OK,
            _TEMPLATE,
            results=sorted(results, key=lambda result: result.confirmation is not None),
            verb=done["verb"],
            counted=len(results) - refused,
            refused=refused,
            kept=done["kept"],
        )


def _listed(items: list[str]) -> dict[UUID, str]:
    """Each approval with the draft that it had in the list, which is the one to be voted on."""
    if not items:
        raise Invalid("Select at least one approval in the list.")
    if len(items) > listing.PAGE_SIZE:
        raise Invalid(f"Select {listing.PAGE_SIZE} approvals at most.")
    try:
        return {UUID(id): draft_hash for id, draft_hash in (item.split() for item in items)}
    except ValueError:
        raise Invalid("The selection could not be read. Select the approvals again.") from None


def _ballot(action: str, comment: str) -> dict[str, str]:
    if action not in (Action.APPROVE, Action.REJECT):
        raise Invalid("Choose Approve or Reject.")
    ballot = {"action": action, "comment": comment}
    try:
        Ballot.parse({**ballot, "draft_hash": "any"})
    except Invalid as problem:
        raise Invalid(f"The reason was not accepted. {problem.faults[0].detail}") from None
    return ballot


def _vote(person: Person, id: UUID, ballot: dict[str, str]) -> str:
    """Why it was refused, or nothing if it was not."""
    try:
        voting.vote(person, id, ballot, in_bulk=True)
    except AlreadyEnded:
        return _ENDED
    except Claimed as problem:
        return f"It was left out. {problem.detail}"
    except StaleDraft:
        return "It was changed after it was listed. Open it, and read it again."
    except Problem as problem:
        if any(fault.pointer.startswith("/answers") for fault in problem.faults):
            return "It has a form to fill in. Open it to answer."
        return problem.detail
    return ""


def _result(person: Person, approval: Approval | None, reason: str) -> Result:
    if approval is None:
        return Result(None, reason="It does not exist, or you can no longer see it.")
    if not reason:
        return Result(approval, _lasting_confirmation(person, approval))
    if reason == _ENDED:
        reason += f" {standing(person, approval, clock.now()).obstacle}"
    return Result(approval, reason=reason)


def _lasting_confirmation(person: Person, approval: Approval) -> Confirmation | None:
    """The results are never refreshed, so they say nothing of a delivery that is under way."""
    confirmation = confirmation_for(person, approval)
    if confirmation and approval.status == confirmation.wish:
        return replace(confirmation, sequel=Arrival("good", "Decided", ""))
    return confirmation
