"""People's names, for sentences about events that know them only by username."""

from collections.abc import Iterable

from approvals.models import Person


def full_names(usernames: Iterable[str]) -> dict[str, str]:
    """Only for those who have one. Without usernames, it makes no query."""
    named = Person.objects.filter(username__in=set(usernames)).exclude(name="")
    return dict(named.values_list("username", "name"))
