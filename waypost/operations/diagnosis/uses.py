"""Services that say they did what nobody approved."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Q

from approvals.models import Approval, Status, Use
from approvals.models.uses import unapproved_act
from waypost.operations.diagnosis.causes import MOST, Cause, Finding, Remedy

# Of approvals.
MAY_BE_FOUND = Q(use__unapproved_at__isnull=False, use__handled_at=None)


def _unapproved(now: datetime, among: list[Approval] | None = None) -> Iterator[Finding]:
    uses = Use.objects.filter(unapproved_at__isnull=False, handled_at=None)
    if among is not None:
        uses = uses.filter(pk__in=[each.pk for each in among if not each.is_pending])
    of_approval = ("approval__title", "approval__key", "approval__status")
    rows = uses.values_list("pk", *of_approval, "approval__service__name", "unapproved_at")
    for id, title, key, status, service, at in rows.order_by("unapproved_at")[:MOST]:
        detail = f"{Status(status).label.capitalize()}. The service {unapproved_act(status)}."
        page = f"/approvals/{id.hex}"
        yield Finding("approval", id.hex, title, detail, at, service, page, label=key)


CAUSES = [
    Cause(
        "unapproved_act",
        "A service did what was not approved",
        "The service reported this itself. The approval's page shows what it did. Undo or accept "
        "that, mend the service, and mark it as handled.",
        _unapproved,
        (Remedy.HANDLE_USE,),
        search_among=_unapproved,
    ),
]
