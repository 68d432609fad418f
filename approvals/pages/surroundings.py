"""What every template may know about this installation, and what the header shows."""

from functools import partial

from django.conf import settings
from django.http import HttpRequest

from approvals import first_run
from approvals.models import Person
from approvals.pages import navigation


def installation(request: HttpRequest) -> dict[str, object]:
    return {
        "fake_workflows_origin": settings.WAYPOST_WORKFLOWS_ORIGIN,
        "sends_mail": settings.WAYPOST_SENDS_MAIL,
        "signs_in_by_password": settings.WAYPOST_PASSWORD_SIGN_IN,
        # A template calls these only if it shows them.
        "areas": partial(navigation.areas, request),
        "next_step": partial(_next_step, request),
    }


def _next_step(request: HttpRequest) -> first_run.Step | None:
    return first_run.next_step(request.user) if isinstance(request.user, Person) else None
