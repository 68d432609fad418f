"""The named policies that a person owns. An owner reads all their approvals, and gains no vote.

What counts is the policy as it is now, never the copy that an approval keeps. So a new owner reads
earlier approvals too, and a former one loses access at once.
"""

from collections.abc import Iterable

from approvals.access.seats import reviewer_names
from approvals.models import NamedPolicy, Person

# A field that is not used is not stored, so only a policy with this in its text can have owners.
_HAS_OWNERS = '"owners":['


def policies_of(person: Person) -> list[str]:
    """Their names, in order."""
    return policies_naming(reviewer_names(person)) if person.is_active else []


def policies_naming(names: Iterable[str]) -> list[str]:
    """For someone whose `reviewer_names` are already known."""
    theirs = set(names)
    owned = NamedPolicy.objects.filter(rules__contains=_HAS_OWNERS).values_list("name", "rules")
    return [name for name, policy in owned if not theirs.isdisjoint(policy.get("owners", ()))]
