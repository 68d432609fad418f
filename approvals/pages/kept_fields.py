"""What a kept form holds, in words for its author. The page that it was on is gone."""

import re

from django.forms.utils import pretty_name

# What the page put there, and ids. They are sent again like the rest.
_UNSHOWN = re.compile(
    r"_(?!button).*|.*(_FORMS|_hash|-id|-service|-shown|__prefix__.*)|initial-.*"
    r"|id|item|row|all|chosen|index|select_across|group|groups|members|person|unsent|commented"
    r"|shown|seen|confirmed|opened_at|sequence|replaces|stages|claimed"
)
_BUTTONS = ("action", "check", "claim", "do", "send", "verdict", "_button")
_LABELS = {
    r"edit-(new-)?\d+": "Value in the draft",
    r"answer-\d+": "Answer",
    r"grants-\d+-kind": "Kind of grant",
    r"grants-\d+-value": "Grant",
    r"grants-\d+-DELETE": "Take the grant away",
    r"reason-\w+": "Reason",
    "remark": "Comment",
    "hand_to": "Hand over to",
    "hand_note": "Message",
    "delegate": "Stand-in",
    "text": "Policy",
    "is_active": "Active",
    "is_address_meant": "Change the address anyway",
}


def in_words(fields: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """A label and a value for each that was filled in."""
    return [
        _line(name, value)
        for name, value in fields
        if value.strip() and not _UNSHOWN.fullmatch(name)
    ]


def _line(name: str, value: str) -> tuple[str, str]:
    if name in _BUTTONS:
        return "You pressed", _spaced(value.split()[0])
    labels = (label for pattern, label in _LABELS.items() if re.fullmatch(pattern, name))
    return next(labels, _spaced(name)), value


def _spaced(name: str) -> str:
    return pretty_name(name.replace("-", " "))
