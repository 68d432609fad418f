"""Narrowing the inbox: a search, and a few choices."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Self

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.http import QueryDict

from approvals import search
from approvals.access.visibility import Reach
from approvals.documents import fold
from approvals.models import Approval, Service, Status
from approvals.pages import decision_filters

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
    # "true" for only the policies that the reader owns.
    owned: str = ""
    # "true" for only those that would wait for the reader, but for others' claims.
    claimed: str = ""
    # Those of `decision_filters`, by name.
    of_decision: Mapping[str, str] = field(default_factory=dict)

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
            "true" if fold(query.get("owned", "")) == "true" else "",
            "true" if fold(query.get("claimed", "")) == "true" else "",
            decision_filters.read(query),
        )

    def __bool__(self) -> bool:
        return bool(self.in_use)

    @property
    def in_use(self) -> dict[str, str]:
        own = {name: value for name, value in vars(self).items() if isinstance(value, str)}
        return {name: value for name, value in own.items() if value} | dict(self.of_decision)

    @property
    def words(self) -> dict[str, str]:
        """For each that is in use, besides the search."""
        own = {
            "service": f"Service: {self.service}",
            "policy": f"Policy: {self.policy}",
            "due": f"Due within one {self.due}",
            "status": self.status.replace("_", " ").capitalize(),
            "owned": "Policies that I own",
            "claimed": "Claimed by colleagues",
        }
        return {
            name: own.get(name) or decision_filters.FILTERS[name].words(value)
            for name, value in self.in_use.items()
            if name != "q"
        }

    @property
    def without_a_control(self) -> dict[str, str]:
        """The search's form must send these again."""
        return Filters(owned=self.owned, claimed=self.claimed, of_decision=self.of_decision).in_use

    def without(self, name: str) -> "Filters":
        rest = {each: value for each, value in self.of_decision.items() if each != name}
        cleared = {} if name in self.of_decision else {name: ""}
        return replace(self, of_decision=rest, **cleared)

    @property
    def chosen(self) -> int:
        """How many there are besides the search."""
        return len(self.in_use) - bool(self.q)

    def on_decision(self, *names: str) -> Q:
        """The condition of those among these decision filters that are in use."""
        in_use = (each for each in self.of_decision.items() if each[0] in names)
        return Q(*(decision_filters.FILTERS[name].condition(value) for name, value in in_use))

    def narrow(self, approvals: QuerySet[Approval], reach: Reach) -> QuerySet[Approval]:
        exact = {"service__name": self.service, "policy_name": self.policy, "status": self.status}
        wanted = Q(**{column: value for column, value in exact.items() if value})
        if self.due:
            wanted &= Q(deadline_at__lte=reach.now + DUE[self.due])
        if self.owned:
            wanted &= Q(policy_name__in=reach.owned)
        if self.claimed:
            wanted &= reach.is_held_by_others()
        wanted &= self.on_decision(*self.of_decision)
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
