"""The areas that the header offers a person, and which of them a page is in."""

from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import reverse

# Each area's route and label, and the other paths that belong to it. The longest path wins.
_FOR_EVERYONE = [("inbox", "Inbox", ["/approvals/", "/bulk"])]
_FOR_STAFF = [
    ("overview", "Overview", []),
    ("stuck", "Stuck", ["/admin/runbook/"]),
    ("find_run", "Runs", ["/runs/", "/admin/runs/"]),
    ("audit", "Audit", []),
    ("admin:index", "Manage", []),
]


@dataclass(frozen=True)
class Area:
    label: str
    path: str
    is_current: bool


def areas(request: HttpRequest) -> list[Area]:
    offered = [*_FOR_EVERYONE, *(_FOR_STAFF if request.user.is_staff else [])]
    homes = {label: reverse(route) for route, label, _ in offered}
    matches = [
        (len(path), label)
        for _, label, others in offered
        for path in (homes[label], *others)
        if request.path == path or (path != "/" and request.path.startswith(path))
    ]
    _, current = max(matches, default=(0, None))
    return [Area(label, path, label == current) for label, path in homes.items()]
