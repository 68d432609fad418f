"""The areas that the header offers a person, and which of them a page is in."""

from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import reverse

from approvals.access import owners
from approvals.models import Person

# Each area's route and label, and the other paths that belong to it. The longest path wins.
_FOR_EVERYONE = [("inbox", "Inbox", ["/approvals/", "/bulk"])]
_FOR_OWNERS = [("insights", "Insights", ["/insights/"])]
_FOR_STAFF = [
    *_FOR_OWNERS,
    ("overview", "Overview", []),
    ("stuck", "Stuck", ["/admin/runbook/"]),
    ("find_run", "Runs", ["/runs/", "/admin/runs/"]),
    ("audit", "Audit", ["/admin/erase/"]),
    ("admin:index", "Manage", []),
]


@dataclass(frozen=True)
class Area:
    label: str
    path: str
    is_current: bool


def areas(request: HttpRequest, owned: list[str] | None = None) -> list[Area]:
    """A page that knows which policies the person owns saves a query by giving them."""
    offered = [*_FOR_EVERYONE]
    if request.user.is_staff:
        offered += _FOR_STAFF
    elif owned if owned is not None else _owns_a_policy(request):
        offered += _FOR_OWNERS
    homes = {label: reverse(route) for route, label, _ in offered}
    matches = [
        (len(path), label)
        for _, label, others in offered
        for path in (homes[label], *others)
        if request.path == path or (path != "/" and request.path.startswith(path))
    ]
    _, current = max(matches, default=(0, None))
    return [Area(label, path, label == current) for label, path in homes.items()]


def _owns_a_policy(request: HttpRequest) -> bool:
    return isinstance(request.user, Person) and bool(owners.policies_of(request.user))
