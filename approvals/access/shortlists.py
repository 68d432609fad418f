"""Finding the first approvals of one person's list, at a cost that does not grow with others'.

There are two ways. Walking everyone's approvals in the list's order is quick if many are the
person's. Starting from the person's own asks, and from the policies that they own, is quick if
those have few. The database cannot tell which holds, so this tries each with a budget of rows, and
raises the budget until one succeeds.
"""

from typing import Any, Protocol, TypeVar

from django.db.models import Exists, OrderBy, OuterRef, QuerySet
from django.db.models.functions import Coalesce

from approvals.access.visibility import Reach
from approvals.models import Approval, Ask

FIRST_BUDGET = 2000
_GROWTH = 8

Row = TypeVar("Row", covariant=True)


class Read(Protocol[Row]):
    """Chooses the columns to read."""

    def __call__(self, approvals: QuerySet[Approval], /) -> QuerySet[Approval, Row]: ...


class _Rows:
    """Those with any of these values in an indexed column. Each leads to an approval."""

    def __init__(
        self, rows: QuerySet[Any], column: str, values: list[str], leading_to: str
    ) -> None:
        wanted = rows.filter(**{f"{column}__in": values})
        self.approval_ids = wanted.values(leading_to)
        # The order keeps PostgreSQL to the index.
        self._in_order = wanted.order_by(column)
        self._counted: dict[int, int] = {}

    def are_fewer_than(self, budget: int) -> bool:
        if budget not in self._counted:
            self._counted[budget] = self._in_order[:budget].count()
        return self._counted[budget] < budget


class Shortlists:
    def __init__(self, reach: Reach) -> None:
        self._asks = _Rows(Ask.objects.all(), "reviewer", reach.every_name, leading_to="approval")
        self._owned = _Rows(Approval.objects.all(), "policy_name", reach.owned, leading_to="pk")
        self._votes = reach.votes_for_others().order_by()

    def first(
        self,
        count: int,
        theirs: QuerySet[Approval],
        read: Read[Row],
        *,
        among: QuerySet[Approval],
        with_owned: bool,
    ) -> list[Row]:
        """`read(theirs)[:count]`, for approvals that are all within `Reach.asked`.

        `with_owned` is for a list that also has those of the policies that the person owns.
        `among` is everyone's approvals that `theirs` was narrowed from, in the order of an index.
        """
        order, *ties = map(str, among.query.order_by)
        column = order.removeprefix("-")
        values = among.order_by(order).values_list(column, flat=True)
        up_to = f"{column}__{'lte' if column == order else 'gte'}"
        budget = FIRST_BUDGET
        sources = [self._asks, self._owned] if with_owned else [self._asks]
        while not all(each.are_fewer_than(budget) for each in sources):
            if not (horizon := list(values[budget : budget + 1])):
                return list(read(theirs)[:count])
            if len(found := list(read(theirs.filter(**{up_to: horizon[0]}))[:count])) == count:
                return found
            budget *= _GROWTH
        own = self._votes.values("approval").union(*(each.approval_ids for each in sources))
        # With the conditions in a subquery and the order in an expression, the database is offered
        # no index of everyone's to walk.
        is_listed = Exists(theirs.filter(pk=OuterRef("pk")))
        in_order = OrderBy(Coalesce(column, column), descending=column != order)
        listed = Approval.objects.filter(is_listed, pk__in=own).order_by(in_order, *ties)
        return list(read(listed)[:count])
