"""The buttons of a claim, and what they leave stored."""

from approvals import clock
from tests.pages.reading import (
    elements,
    path,
)
from tests.support import cast

CLAIMS = cast.policy(claim_for="10m", bulk_approve=True)


def held_by(person):
    live = person.claims.filter(until__gt=clock.now()).order_by("approval__deadline_at")
    return [claim.approval_id.hex for claim in live]


def press(client, approval, button, headers=None, **fields):
    form = {"claim": button, "draft_hash": approval["draft_hash"], **fields}
    return client.post(path(approval), form, headers=headers)


def buttons(page):
    """The values of those that can be pressed in the vote's form."""
    found = elements(page, "button")
    return [
        b["value"] for b in found if b.get("name") in ("action", "claim") and "disabled" not in b
    ]


def inputs(page, *names):
    found = elements(page, "input")
    return {each["name"]: each["value"] for each in found if each.get("name") in names}


def token_of(page):
    return inputs(page, "csrfmiddlewaretoken", "form_author")
