"""`POST /slack/interactions`: clicks that Slack has signed."""

from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from approvals.slack import interactions
from approvals.slack.clicks import Click

PATH = "/slack/interactions"


@csrf_exempt
@require_POST
def receive(request: HttpRequest) -> HttpResponse:
    if not (secret := settings.WAYPOST_SLACK_SIGNING_SECRET):
        return _refuse(HTTPStatus.NOT_FOUND, "WAYPOST_SLACK_SIGNING_SECRET is not set.")
    from slack_sdk.signature import SignatureVerifier

    if not SignatureVerifier(secret).is_valid_request(request.body, request.headers):
        why = "The signature is wrong, or over five minutes old. Check the secret and the clock."
        return _refuse(HTTPStatus.UNAUTHORIZED, why)
    body = interactions.acknowledge(click_in(request))
    return JsonResponse(body) if body else HttpResponse()


def click_in(request: HttpRequest) -> Click | None:
    return Click.in_form(request.POST.get("payload", ""))


def _refuse(status: int, why: str) -> HttpResponse:
    return HttpResponse(why, "text/plain", status)
