"""SCIM's filters as queries. Only those that an index can answer are accepted."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce

from django.db.models import Q
from scim2_models import InvalidFilterException
from scim2_models.path import CompareOperator, Comparison, FilterNode, LogicalExpr, ValuePath

from approvals.directory import names
from approvals.directory.scim import records
from approvals.directory.scim.members import attribute
from approvals.documents import fold
from approvals.models import DirectoryUser, Person
from approvals.problems import quoted

Lookups = Mapping[str, Callable[[str], Q]]

_NOTHING = Q(pk__in=[])


def _named(value: str) -> Q:
    return Q(name_key=names.key(value))


def _with_email(value: str) -> Q:
    return Q(person__in=Person.objects.filter(email=fold(value)))


def _with_member(value: str) -> Q:
    users = records.live(DirectoryUser).filter(pk=records.read_id(value))
    memberships = Person.groups.through.objects.filter(person__in=users.values("person"))
    return Q(group__in=memberships.values("group"))


_OF_BOTH: Lookups = {
    "id": lambda value: Q(pk=records.read_id(value)),
    "externalid": lambda value: Q(external_id=value.strip()) if value.strip() else _NOTHING,
}
OF_USERS: Lookups = {
    **_OF_BOTH,
    "username": _named,
    "emails": _with_email,
    "emails.value": _with_email,
    # A person has one address in Waypost, which is the one for work.
    "emails.type": lambda value: ~_NOTHING if fold(value) == "work" else _NOTHING,
}
OF_GROUPS: Lookups = {
    **_OF_BOTH,
    "displayname": _named,
    "members": _with_member,
    "members.value": _with_member,
}


def as_query(node: FilterNode, lookups: Lookups, elsewhere: Lookups, within: str = "") -> Q:
    """`elsewhere` is for the other type in a search of both. Its attributes match nothing here."""
    match node:
        case LogicalExpr():
            terms = (as_query(term, lookups, elsewhere, within) for term in node.terms)
            return reduce(operator.and_ if node.op == "and" else operator.or_, terms)
        case ValuePath():
            return as_query(node.val_filter, lookups, elsewhere, f"{node.attr_path}.")
        case Comparison(op=CompareOperator.eq, value=str(value)):
            name = attribute(f"{within}{node.attr_path}")
            if name in lookups:
                return lookups[name](records.read_text("A value in a filter", value))
            if name in elsewhere:
                return _NOTHING
    raise InvalidFilterException(
        detail=f"Cannot filter by {quoted(str(node))}. Use eq, and, or, with id and externalId; "
        "a user's userName and emails; or a group's displayName and members."
    )
