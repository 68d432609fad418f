"""Narrowing the inbox: a search, and a few choices."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Self

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.http import QueryDict

from approvals import search
from approvals.documents import fold
from approvals.models import Approval, Service, Status

LONGEST_SEARCH = 200
DUE = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}

_SEARCHED = ("title", "key", "run", "requested_by", "policy_name", "service__name")


@dataclass(frozen=True)
class Filters:
    """Each is named as in the URL, and is empty when it is not in use."""

    q: str = ""
    service: str = ""
    policy: str = ""
    due: str = ""
    status: str = ""

    @classmethod
    def read(cls, query: QueryDict) -> Self:
        q, service, policy, due, status = (
            " ".join(query.get(name, "").replace("\0", " ").split())[:LONGEST_SEARCH].strip()
            for name in ("q", "service", "policy", "due", "status")
        )
        due, status = fold(due), fold(status)
        return cls(
            q,
            fold(service),
            fold(policy),
            due if due in DUE else "",
            status if status in Status.values else "",
        )

    def __bool__(self) -> bool:
        return bool(self.in_use)

    @property
    def in_use(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}

    @property
    def chosen(self) -> int:
        """How many there are besides the search."""
        return len(self.in_use) - bool(self.q)

    def narrow(self, approvals: QuerySet[Approval], now: datetime) -> QuerySet[Approval]:
        exact = {"service__name": self.service, "policy_name": self.policy, "status": self.status}
        wanted = Q(**{column: value for column, value in exact.items() if value})
        if self.due:
            wanted &= Q(deadline_at__lte=now + DUE[self.due])
        return approvals.filter(wanted, *map(_mentioning, search.terms(self.q)))


def crowded_out(
    approvals: QuerySet[Approval], seen: Collection[str], most: int, *, is_pending: bool = False
) -> set[tuple[str, str]]:
    """The services that those `seen` kept out of a full sample of this list, each with a policy.

    It looks at the `most` newest approvals of each service, so a flood does not add to its cost.
    """
    own = Approval.objects.filter(service=OuterRef(OuterRef("pk"))).order_by("-created_at")
    newest = (own.filter(status=Status.PENDING) if is_pending else own).values("pk")[:most]
    is_listed = Exists(approvals.order_by().filter(pk=OuterRef("pk")))
    listed = Approval.objects.filter(is_listed, pk__in=newest)
    policy = Subquery(listed.values_list(Coalesce("policy_name", Value("")))[:1])
    found = Service.objects.exclude(name__in=seen).values_list("name", policy)
    return {(service, policy) for service, policy in found if policy is not None}


def _mentioning(term: str) -> Q:
    found = search.mentioning(term, *_SEARCHED)
    return found | Q(pk=id) if (id := search.id_in(term)) else found
