"""Which decisions the page is about: as tallies, and as the lists in the inbox that match them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django.db.models import QuerySet, Sum
from django.urls import reverse

from approvals.pages.decision_filters import spell_time
from approvals.pages.filters import Filters
from approvals.pages.places import Place, Tab
from runs.models import Tally
from waypost.operations.metrics.measures import Measure
from waypost.operations.overview.periods import Choice


@dataclass(frozen=True)
class Scope:
    chosen: Choice
    # Empty for all that the reader may see.
    policy: str
    # All that the reader may see, or None for someone with a role.
    owned: list[str] | None

    @property
    def query(self) -> str:
        """For the data set."""
        since = {"since": spell_time(self.chosen.start)}
        return urlencode({"policy": self.policy, **since} if self.policy else since)

    def tallies(self, measure: Measure) -> QuerySet[Tally]:
        span, start = self.chosen.period.span, self.chosen.start
        rows = Tally.objects.filter(span=span.code, start__gte=start, measure=measure.code)
        if self.owned is not None:
            rows = rows.filter(subject__in=self.owned)
        return rows.filter(subject=self.policy) if self.policy else rows

    def sums(self, measure: Measure, *parts: str) -> QuerySet[Tally, tuple[Any, ...]]:
        """Each value of these columns with its count, largest first. The database adds them up."""
        summed = self.tallies(measure).values_list(*parts).annotate(total=Sum("count"))
        largest_first: QuerySet[Tally, tuple[Any, ...]] = summed.order_by("-total", *parts)
        return largest_first

    def link(
        self, column: datetime | None = None, *, policy: str = "", status: str = "", **more: str
    ) -> str:
        """To the approvals of one column, or of the whole period. `more` are decision filters."""
        times = {"since": spell_time(column or self.chosen.start)}
        if column:
            times["until"] = spell_time(column + self.chosen.period.span.length)
        policy = policy or self.policy
        owned = "true" if self.owned is not None and not policy else ""
        filters = Filters(policy=policy, status=status, owned=owned, of_decision=times | more)
        return reverse("inbox") + Place(Tab.DECIDED, filters).query
