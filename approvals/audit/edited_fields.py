"""Names for the fields of a draft that reviewers changed, and finding the edits by that name.

A model chooses a draft's keys, so a name is cut short, and `*` stands for any place in a list. It
is a JSON pointer as the event's JSON spells it, so it holds no NUL and no line break.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from approvals import jsontext
from approvals.models import Event, EventType

# One that is longer has been cut, and ends with an ellipsis.
LONGEST = 120
# An event of an edit may hold 100 pointers of 1,000 characters.
_APPROVALS_AT_ONCE = 50


def name_of(pointer: str) -> str:
    folded = re.sub(r"(?<=/)[0-9]+(?=/|\Z)", "*", jsontext.dumps(pointer)[1:-1])
    return folded if len(folded) <= LONGEST else f"{folded[:LONGEST]}…"


def names_by_approval(ids: Sequence[UUID]) -> dict[UUID, set[str]]:
    names: dict[UUID, set[str]] = defaultdict(set)
    edits = Event.objects.filter(type=EventType.EDITED).order_by().values_list("approval", "data")
    for first in range(0, len(ids), _APPROVALS_AT_ONCE):
        for id, data in edits.filter(approval__in=ids[first : first + _APPROVALS_AT_ONCE]):
            changed = jsontext.parsed(data).get("changed", ())
            names[id].update(name_of(each) for each in changed if not each.startswith("/answers/"))
    return names


def edits_of(name: str) -> QuerySet[Event]:
    steps = [
        r"([0-9]+|\*)" if step == "*" else re.escape(step) for step in name[:LONGEST].split("/")
    ]
    end = '"' if len(name) <= LONGEST else '[^"]'
    edits = Event.objects.filter(type=EventType.EDITED).alias(text=Cast("data", TextField()))
    return edits.filter(text__regex=rf'[,\[]"{"/".join(steps)}{end}')
