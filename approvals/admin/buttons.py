"""The action buttons on a record's page. They send its form, so that unsaved edits are not lost."""

from typing import Any

from django.apps import apps
from django.contrib.admin import AdminSite
from django.contrib.admin.exceptions import NotRegistered
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse

# Its value is an action and an id, such as "deactivate 7".
BUTTON = "_button"
# Whose page it is on, such as "approvals.person 7".
_RECORD = "_record"


def press(site: AdminSite, request: HttpRequest) -> HttpResponse | None:
    """The record's page again, if it has edits. If not, the request becomes the list's action."""
    label, _, record_id = request.POST.get(_RECORD, "").partition(" ")
    try:
        admin: Any = site.get_model_admin(apps.get_model(label))
    except (LookupError, ValueError, NotRegistered):
        raise BadRequest("The button names no kind of record.") from None
    page: HttpResponse | None = admin.page_with_edits(request, record_id)
    if page is None:
        action, _, selected = request.POST.get(BUTTON, "").partition(" ")
        form = request.POST.copy()
        form["action"], form[ACTION_CHECKBOX_NAME] = action, selected
        request.POST = form  # type: ignore[assignment]
    return page
