"""`POST /slack/interactions`: clicks that Slack has signed."""

import logging
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from approvals.slack import interactions
from approvals.slack.clicks import Click

logger = logging.getLogger(__name__)

PATH = "/slack/interactions"
_BADLY_SIGNED = (
    "Its signature is wrong, or over five minutes old. "
    "Check WAYPOST_SLACK_SIGNING_SECRET, and this machine's clock."
)


@csrf_exempt
@require_POST
def receive(request: HttpRequest) -> HttpResponse:
    if not (secret := settings.WAYPOST_SLACK_SIGNING_SECRET):
        return _refuse(HTTPStatus.NOT_FOUND, "WAYPOST_SLACK_SIGNING_SECRET is not set.")
    from slack_sdk.signature import SignatureVerifier

    if not SignatureVerifier(secret).is_valid_request(request.body, request.headers):
        return _refuse(HTTPStatus.UNAUTHORIZED, _BADLY_SIGNED)
    body = interactions.acknowledge(click_in(request))
    return JsonResponse(body) if body else HttpResponse()


def click_in(request: HttpRequest) -> Click | None:
    return Click.in_form(request.POST.get("payload", ""))


def _refuse(status: int, why: str) -> HttpResponse:
    logger.warning("A request that should be a click in Slack was refused. %s", why)
    return HttpResponse(why, "text/plain", status)
