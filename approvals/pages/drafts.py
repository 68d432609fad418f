"""Template tags for the draft's card and the cards around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django import template
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import get_text_list

from approvals.jsonvalues import identity, same
from approvals.models import Approval, Vote
from approvals.pages import rounds
from approvals.pages.controls.asking import Group, form_of
from approvals.pages.controls.control import UNANSWERED, Control, Kind
from approvals.pages.controls.filled import Filled
from approvals.pages.controls.filling import Filling
from approvals.pages.rendering import changes, fields
from approvals.pages.rendering.changes import ABSENT, Changes, Difference
from approvals.pages.rendering.hidden import visible
from approvals.pages.rendering.labels import label

register = template.Library()
register.simple_tag(rounds.history, name="earlier_rounds")


@dataclass(frozen=True)
class Editor:
    text: Filled | None
    # With the inputs in the places of their values.
    data: SafeString
    # Inputs for values that have no field of their own.
    others: list[Filled]
    left_out: list[Filled]


@register.simple_tag
def editor_for(filling: Filling) -> Editor:
    offered = [filling.filled[each.name] for each in filling.offer.edits]
    left_out = [each for each in offered if each.control.is_left_out]
    edits = {each.control.path[1:]: each for each in offered if not each.control.is_left_out}
    text = edits.pop(("text",), None)
    drawn = fields.Fields({path[1:]: _in_place(filled) for path, filled in edits.items()})
    data = drawn.render(filling.approval.current_draft["data"])
    return Editor(text, data, [edits["data", *path] for path in drawn.unplaced], left_out)


def _in_place(filled: Filled) -> SafeString:
    return render_to_string("inbox/control.html", {"filled": filled, "in_place": True})


@register.simple_tag
def edits_made(approval: Approval) -> Changes:
    return changes.render(changes.between_drafts(approval.draft, approval.current_draft))


@register.filter
def editors(approval: Approval) -> list[Vote]:
    """The last vote of each person who changed the draft. A voided vote's edit stays."""
    votes = {vote.person_id: vote for vote in approval.cast_votes if vote.changed_draft}
    return [*votes.values()]


@register.filter
def voters(votes: list[Vote]) -> str:
    return str(get_text_list([vote.actor["name"] for vote in votes], "and"))


@register.simple_tag
def unsent_changes(filling: Filling) -> Changes:
    return changes.render(_unsent(filling))


@register.filter
def count_of_changes(filling: Filling) -> int:
    return len(_unsent(filling))


def _unsent(filling: Filling) -> list[Difference]:
    edits = changes.between_drafts(filling.approval.current_draft, filling.draft)
    return [*edits, *_changed_answers(filling)]


def _changed_answers(filling: Filling) -> Iterator[Difference]:
    """Giving an answer that nobody gave before changes nothing that anyone has agreed to."""
    members = filling.form.members if isinstance(filling.form, Group) else {}
    for key, old in filling.approval.answers.items():
        if not same(old, new := filling.answers.get(key, ABSENT)):
            member = members.get(key)
            title = visible(member.label) if member else label(key)
            yield Difference(title, _worded(member, old), _worded(member, new))


def _worded(member: Group | Control | None, answer: Any) -> Any:
    """A choice as the form offered it."""
    if not (isinstance(member, Control) and member.choices) or answer in (ABSENT, None, []):
        return answer
    words = dict(zip(map(identity, member.choices), member.words_for_choices, strict=True))
    chosen = answer if member.kind is Kind.CHOICES else [answer]
    return ", ".join(words[identity(each)] for each in chosen)


@register.simple_tag
def answers_given(approval: Approval) -> SafeString:
    return _answered(form_of(approval.form, approval.answers, with_defaults=False))


def _answered(part: Group | Control | None) -> SafeString:
    if part is None or part.value is UNANSWERED or part.value is None:
        return format_html('<span class="muted">{}</span>', "No answer")
    if isinstance(part, Control) and part.choices and part.value != []:
        return format_html("<bdi>{}</bdi>", visible(_worded(part, part.value)))
    if isinstance(part, Control) or not isinstance(part.value, dict):
        return fields.render(part.value)
    asked = [(visible(member.label), _answered(member)) for member in part.members.values()]
    unasked = [(key, value) for key, value in part.value.items() if key not in part.members]
    return fields.rows(asked + [(label(key), fields.render(value)) for key, value in unasked])


@register.filter
def unasked(group: Group) -> dict[str, Any]:
    """Earlier answers that came through the API and have no input, but are approved too."""
    given = group.value if isinstance(group.value, dict) else {}
    return {key: value for key, value in given.items() if key not in group.members}
