"""The inbox as a whole page, and as the parts of it that an open page keeps up to date.

Each part carries a fingerprint, which the page sends back when it polls. Only a part that differs
is replaced, and none holds the draft or the comment, so reading and typing are never disturbed.
"""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.functional import SimpleLazyObject
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from approvals import clock
from approvals.access import owners
from approvals.access.visibility import Reach
from approvals.documents import fold
from approvals.lifecycle import commenting
from approvals.lifecycle.amending import Effect
from approvals.models import Approval, Person, Status
from approvals.pages import navigation, previewing
from approvals.pages.attachments.cards import Attachments
from approvals.pages.confirmations import confirmation
from approvals.pages.controls.filling import Filling
from approvals.pages.filters import DUE, LONGEST_SEARCH
from approvals.pages.listing import listing
from approvals.pages.places import Place, Tab
from approvals.pages.progress import Progress, progress
from approvals.pages.standing import standing
from approvals.pages.versions import later_edits
from approvals.policy.summary import spell_doubts

_INBOX_PARTS = ("tabs", "rows", "welcome")
_APPROVAL_PARTS = ("tabs", "rows", "standing", "reviewers", "trail", "actions")
_CLAIM_PARTS = ("claim", "claim_until", "claim_buttons")
_PARTS_THAT_FOLLOW_TYPING = ("standing", "reviewers")
_FILTERS = {"due_choices": list(DUE), "statuses": Status.choices, "longest_search": LONGEST_SEARCH}


@dataclass(frozen=True)
class Part:
    """Rendered from `inbox/parts/NAME.html`, into the element whose id is NAME."""

    name: str
    content: SafeString

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.content.encode()).hexdigest()[:16]

    @property
    def html(self) -> SafeString:
        marker = '{}<input type="hidden" form="live" name="seen" value="{}">'
        return format_html(marker, self.content, self.fingerprint)


@dataclass(frozen=True)
class Shown:
    """What an open page was drawn with, and no poll replaces."""

    draft_hash: str = ""
    # For a reader who could not vote, and so with no inputs for an edit or for answers.
    is_read_only: bool = False

    @classmethod
    def read(cls, sent: QueryDict) -> Self:
        return cls(fold(sent.get("draft_hash", "")), "read_only" in sent)

    def is_behind(self, approval: Approval) -> bool:
        return self.draft_hash not in ("", approval.draft_hash)


class Screen:
    def __init__(self, person: Person, place: Place, approval: Approval | None) -> None:
        self._reach = reach = Reach.of(person, clock.now())
        self._person, self._approval, self._now = person, approval, reach.now
        self.standing = standing(person, approval, reach.now) if approval else None
        self._files = Attachments(approval) if approval else None
        self._context: dict[str, Any] = {
            "person": person,
            "place": place,
            # A preview needs no list.
            "listing": SimpleLazyObject(lambda: listing(reach, place)),
            "approval": approval,
            "files": self._files,
            "standing": self.standing,
            "confirmation": confirmation(reach, place.decided) if place.decided else None,
        }

    def page(
        self, request: HttpRequest, status: int = 200, template: str = "", **more: Any
    ) -> HttpResponse:
        if approval := self._approval:
            if self._reach.only_owns(approval):
                more["only_reads"] = owners.only_reads(approval.policy_name).detail
            elif not approval.erased_at:
                more["may_comment"] = commenting.may_comment(self._person, approval)
            if "filling" not in more and self.standing and self.standing.voter:
                more["filling"] = Filling(approval)
            more["later_edits"] = later_edits(approval, self._person)
            more |= self._following(more.get("filling"))
        parts = {part.name: part.html for part in self._parts(progress=more.get("progress"))}
        more["areas"] = navigation.areas(request, self._reach.owned)
        # Whichever button was pressed, what was typed beside the others comes back.
        context = {**self._context, **_FILTERS, "parts": parts, "posted": request.POST, **more}
        template = template or ("inbox/approval.html" if approval else "inbox/inbox.html")
        return render(request, template, context, status=status)

    def changes(
        self, seen: Collection[str], sent: QueryDict, filling: Filling | None = None
    ) -> SafeString:
        """`filling` is the page's typing, if that was sent too and still fits the draft."""
        approval, shown = self._approval, Shown.read(sent)
        is_behind = approval is not None and shown.is_behind(approval)
        contents = {}
        if filling and filling.controls:
            following = self._following(filling)
            contents = previewing.parts(filling, **following)
        else:
            effect = previewing.effect_shown(approval, sent) if approval and not is_behind else None
            following = {"progress": self._progress(effect)}
        if self._files:
            contents |= self._files.changes(sent.getlist("file"))
        parts = self._parts(is_behind=is_behind, is_read_only=shown.is_read_only, **following)
        return replacements(contents | {p.name: p.html for p in parts if p.fingerprint not in seen})

    def preview(self, filling: Filling) -> SafeString:
        """All that follows from the typing."""
        following = self._following(filling)
        parts = {name: self._part(name, following).html for name in _PARTS_THAT_FOLLOW_TYPING}
        return replacements(previewing.parts(filling, **following) | parts)

    def _following(self, filling: Filling | None) -> dict[str, Any]:
        """Who decides, for the draft as it has been typed."""
        assert self._approval is not None
        draft = filling.draft if filling else self._approval.current_draft
        return {
            "progress": self._progress(previewing.effect_of(filling) if filling else None),
            "doubts": []
            if self._approval.erased_at
            else spell_doubts(self._approval.policy, draft),
        }

    def _progress(self, effect: Effect | None) -> Progress | None:
        return progress(self.standing, self._now, effect) if self.standing else None

    def _parts(self, **more: Any) -> list[Part]:
        names = [*(_APPROVAL_PARTS if self._approval else _INBOX_PARTS)]
        if self._context["place"].tab is Tab.WAITING:
            names.append("take")
        if self._approval and self._approval.claim_for:
            names += _CLAIM_PARTS
        if self._context["confirmation"]:
            names.append("confirmation")
        return [self._part(name, more) for name in names]

    def _part(self, name: str, more: dict[str, Any]) -> Part:
        return Part(name, render_to_string(f"inbox/parts/{name}.html", self._context | more))


def replacements(contents: dict[str, SafeString]) -> SafeString:
    """What has htmx put each content into the element with that id."""
    return format_html_join("", '<div id="{}" hx-swap-oob="innerHTML">{}</div>', contents.items())
