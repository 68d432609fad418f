"""The page and its download. They are outside the admin, because an owner may have no role."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.text import slugify
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from approvals import clock, rule_status
from approvals.access import owners
from approvals.admin.base import signed_in
from approvals.documents import fold
from approvals.models import NamedPolicy
from approvals.pages import errors
from approvals.snapshots import snapshot
from waypost.operations import decisions, exports, frame
from waypost.operations.insights import figures
from waypost.operations.insights.scope import Scope
from waypost.operations.metrics import details
from waypost.operations.overview import periods

# Counts are normally a few seconds behind.
_LONGEST_UNSAID_LAG = timedelta(minutes=1)


@require_safe
@never_cache
@login_required
@snapshot()
def insights(request: HttpRequest) -> HttpResponse:
    owned, now = _owned(request), clock.now()
    offered = owned or [*NamedPolicy.objects.order_by("name").values_list("name", flat=True)]
    asked = " ".join(fold(request.GET.get("policy", "")).split())
    # The same whether the policy is missing or someone else's.
    is_unknown = bool(asked) and asked not in offered
    policy = "" if is_unknown else asked
    if owned and len(owned) == 1:
        [policy] = owned
    scope = Scope(periods.choose(request.GET, "week", now), policy, owned)
    stored = NamedPolicy.objects.filter(name=policy).first() if policy else None
    uncounted = details.first_uncounted()
    kept_for = settings.WAYPOST_PRUNE_AFTER
    return frame.page(
        request,
        "insights",
        "Insights",
        scope=scope,
        chosen=scope.chosen,
        offered=offered,
        is_unknown_policy=is_unknown,
        stored=stored,
        rule_statuses=rule_status.of_policy(stored, now) if stored else [],
        counted_until=uncounted if uncounted and now - uncounted > _LONGEST_UNSAID_LAG else None,
        may_be_pruned=kept_for is not None and now - kept_for > scope.chosen.start,
        **figures.all_of(scope),
    )


@require_safe
@never_cache
@login_required
def download_decisions(request: HttpRequest) -> HttpResponseBase:
    owned = _owned(request)
    if not (format := decisions.FORMATS.get(fold(request.GET.get("format", "")))):
        return errors.misworded("format: Must be jsonl or csv.")
    if not (selection := decisions.Selection(request.GET, owned)).is_valid():
        faults = (f"{name}: {messages[0]}" for name, messages in selection.errors.items())
        return errors.misworded(" ".join(faults))
    name = slugify(f"decisions {selection.cleaned_data['policy']} {selection.period()}")
    return exports.download(format, selection.batches(), name)


def _owned(request: HttpRequest) -> list[str] | None:
    """The policies that the reader may see, or None for all."""
    if (person := signed_in(request)).role:
        return None
    if not (owned := owners.policies_of(person)):
        raise PermissionDenied("Insights are for a policy's owners, and for people with a role.")
    return owned
