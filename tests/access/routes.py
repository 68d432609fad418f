"""Every route, with who may read it and who may change something through it.

A caller is a kind of person with a cookie, the same with a token, or a service.
"""

from dataclasses import dataclass, field

ROLES = {"auditor", "operator", "admin"}
PEOPLE = {"reviewer", "requester", "stranger", *ROLES}


def tokens(people):
    return {f"{person}'s token" for person in people}


SERVICES = {"owner", "another service"}
LEFT = {"leaver", "leaver's token", "retired service"}
EVERYONE = {"nobody", *PEOPLE, *tokens(PEOPLE), *SERVICES, *LEFT}
# The requester is in the group that is asked, and so may read and comment, but never vote.
ASKED = {"reviewer", "requester"}
READERS = ASKED | ROLES
STEERERS = {"operator", "admin"}

BALLOT = {"action": "approve", "draft_hash": "{draft_hash}"}


@dataclass(frozen=True)
class Route:
    reads: set = field(default_factory=set)
    changes: set = field(default_factory=set)
    # What is posted. Most routes get a vote, to show that they do not take one.
    body: dict = field(default_factory=lambda: BALLOT)
    # In place of the route's own pattern, where that is no address or needs another record.
    url: str | None = None


def filled(body, names):
    return {
        name: value.format_map(names) if isinstance(value, str) else value
        for name, value in body.items()
    }


API = {
    "api/v1/approvals": Route(
        SERVICES | tokens(PEOPLE), SERVICES, {"key": "new", "title": "Refund"}
    ),
    "api/v1/approvals/<hex:id>": Route({"owner", *tokens(READERS)}),
    "api/v1/approvals/<hex:id>/events": Route({"owner", *tokens(READERS)}),
    "api/v1/approvals/<hex:id>/evidence": Route({"owner", *tokens(READERS)}),
    "api/v1/approvals/<hex:id>/votes": Route(changes=tokens({"reviewer"})),
    "api/v1/approvals/<hex:id>/comments": Route(
        changes=tokens(ASKED | STEERERS), body={"comment": "Is this the right order?"}
    ),
    "api/v1/approvals/<hex:id>/checks": Route(
        changes=tokens({"reviewer"}), body={"agree": True}, url="api/v1/approvals/{sampled}/checks"
    ),
    "api/v1/approvals/<hex:id>/reassign": Route(
        changes=tokens({"reviewer", *STEERERS}), body={"to": "reviewer-2"}
    ),
    "api/v1/approvals/take": Route(changes=tokens({"reviewer"}), body={"policy": None}),
    "api/v1/approvals/<hex:id>/claim": Route(
        changes=tokens({"reviewer"}), body={"take_over": True}
    ),
    "api/v1/approvals/<hex:id>/cancel": Route(changes={"owner"}),
    "api/v1/approvals/<hex:id>/redeem": Route(
        changes={"owner"}, body={"by": "attempt"}, url="api/v1/approvals/{ended}/redeem"
    ),
    "api/v1/approvals/<hex:id>/receipt": Route(
        {"owner", *tokens(READERS)}, url="api/v1/approvals/{ended}/receipt"
    ),
    "api/v1/approvals/<hex:id>/ack": Route(changes={"owner"}, url="api/v1/approvals/{ended}/ack"),
    # It sends a browser on to the page's own route.
    "api/v1/approvals/<hex:id>/files/<hex:file_id>": Route(
        {"owner", *READERS, *tokens(READERS)}, url="api/v1/approvals/{approval}/files/{file}"
    ),
    "api/v1/files": Route(changes=SERVICES, url="api/v1/files?name=vote.json"),
    "api/v1/audit/seal": Route(SERVICES | tokens(PEOPLE)),
    "api/v1/schema": Route(EVERYONE),
    "api/v1/docs": Route(EVERYONE),
    "api/v1/runs": Route(SERVICES | tokens(PEOPLE), {"owner"}, {"flow": "order", "key": "new"}),
    "api/v1/runs/<hex:id>": Route({"owner", *tokens(ROLES)}),
    "api/v1/runs/<hex:id>/cancel": Route(changes={"owner"}),
    "api/v1/runs/<hex:id>/signals/<str:name>": Route(
        changes={"owner"}, body={"key": "new"}, url="api/v1/runs/{run}/signals/go"
    ),
    "api/v1/runs/<hex:id>/artifacts/<str:artifact>": Route(
        {"owner", *tokens(ROLES)}, url="api/v1/runs/{run}/artifacts/report"
    ),
    "steps/<str:endpoint>": Route(
        changes={"owner"}, body={"executionId": "e", "step": "s", "input": "Hi"}, url="steps/draft"
    ),
    ".well-known/jwks.json": Route(EVERYONE),
    # Only for a service with --scim, which tests/directory/scim/test_access.py covers.
    "^scim/v2(?:/(?P<path>.*))?$": Route(url="scim/v2/Users"),
    "metrics": Route(tokens(ROLES)),
    # Only what Slack has signed gets in.
    "slack/interactions": Route(),
    "^(?:api|steps)(?:/|$)": Route(url="api/v2/approvals"),
}

PAGES = {
    "": Route(PEOPLE),
    "live": Route(PEOPLE),
    "take": Route(PEOPLE, {"reviewer"}),
    "bulk": Route(PEOPLE, {"reviewer"}, {"verdict": "approve", "item": "{approval} {draft_hash}"}),
    "approvals/<hex:id>": Route(READERS, {"reviewer"}),
    "approvals/<hex:id>/live": Route(READERS),
    "approvals/<hex:id>/news": Route(READERS),
    "approvals/<hex:id>/evidence": Route(READERS),
    "approvals/<hex:id>/receipt": Route(READERS, url="approvals/{ended}/receipt"),
    "approvals/<hex:id>/files/<hex:file_id>": Route(
        READERS, url="approvals/{approval}/files/{file}"
    ),
    "approvals/<hex:id>/files/<hex:file_id>/pages/<int:page>": Route(
        READERS, url="approvals/{approval}/files/{file}/pages/1"
    ),
    "runs/<hex:id>": Route(ROLES),
    "runs/<hex:id>/input": Route(ROLES),
    "runs/<hex:id>/steps/<int:number>": Route(ROLES, url="runs/{run}/steps/{step}"),
    "runs/<hex:id>/retry": Route(
        STEERERS, STEERERS, {"sequence": "1", "reason": "It is mended."}, "runs/{failed}/retry"
    ),
    "runs/<hex:id>/cancel": Route(STEERERS, STEERERS, {"reason": "A duplicate."}),
    "insights/decisions": Route(ROLES, url="insights/decisions?format=csv"),
    "insights": Route(ROLES),
    "settings": Route(PEOPLE, PEOPLE, {"do": "add_token", "name": "laptop"}),
}

ACCOUNTS = {
    "accounts/login/": Route(EVERYONE),
    "accounts/logout/": Route(PEOPLE),
    "accounts/company/": Route(),
    "accounts/company/callback/": Route(),
    "accounts/kept/<slug:key>/": Route(url="accounts/kept/unknown/"),
    "accounts/inactive/": Route(EVERYONE),
    "accounts/password/change/": Route(PEOPLE),
    "accounts/password/reset/": Route(EVERYONE),
    "accounts/password/reset/done/": Route(EVERYONE),
    "^accounts/password/reset/key/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$": Route(
        EVERYONE, url="accounts/password/reset/key/1-wrong/"
    ),
}

ADMIN = {
    "admin/": Route(ROLES),
    "admin/start/": Route({"admin"}),
    "admin/overview/": Route(ROLES),
    "admin/stuck/": Route(ROLES),
    "admin/stuck/mend/": Route(
        STEERERS,
        STEERERS,
        {"chosen": "{ended}@{gave_up}", "reason": "The receiver is back."},
        url="admin/stuck/mend/?cause=delivery_dead&fix=retry_delivery&row={ended}",
    ),
    "admin/audit/": Route(ROLES),
    "admin/audit/seal": Route(ROLES),
    "admin/erase/": Route(
        {"admin"},
        {"admin"},
        {"what": "customer:4711", "previewed": "{previewed}", "reason": "Ticket 12."},
    ),
    "admin/find/": Route(ROLES),
    "admin/runbook/": Route(ROLES),
    "admin/login/": Route(ROLES),
    "admin/logout/": Route(PEOPLE),
    "admin/password_change/": Route(PEOPLE),
    "admin/password_change/done/": Route(ROLES),
    "admin/autocomplete/": Route(),
    "admin/jsi18n/": Route(ROLES),
    "^admin/r/": Route(url="admin/r/"),
    "admin/r/<path:content_type_id>/<path:object_id>/": Route(url="admin/r/1/1/"),
    "admin/^(?P<app_label>approvals|runs)/$": Route(ROLES, url="admin/approvals/"),
    "admin/(?P<url>.*)$": Route(url="admin/elsewhere/"),
}


NO_GRANTS = {"grants-TOTAL_FORMS": "0", "grants-INITIAL_FORMS": "0"}
ABSENCE = {"person": "{reviewer}", "delegate": "{deputy}", "ends_at": "{next_week}"}
CHANNEL = {"group": "{group}", "address": "json://127.0.0.1/room"}
POLICY = {"name": "legal", "text": "stages: [reviewers: ['group:reviewers']]"}


def records(model, adding=None, adders=frozenset({"admin"})):
    """The admin's pages of one model. With `adding`, the form with which `adders` make one."""
    start = f"admin/{model}/"
    return {
        start: Route(ROLES),
        f"{start}add/": Route(adders, adders, adding) if adding else Route(),
        f"{start}<path:object_id>/": Route(ROLES),
        f"{start}<path:object_id>/change/": Route(ROLES),
        f"{start}<path:object_id>/history/": Route(ROLES),
        f"{start}<path:object_id>/delete/": Route(),
    }


ROUTES = {
    **API,
    **PAGES,
    **ACCOUNTS,
    **ADMIN,
    **records("approvals/approval"),
    **records("approvals/channel", CHANNEL, STEERERS),
    **records("approvals/delegation", ABSENCE),
    **records("approvals/delivery"),
    **records("approvals/group", {"name": "legal"}),
    **records("approvals/mailbox"),
    **records("approvals/namedpolicy", POLICY),
    **records("approvals/person", {"username": "legal-1", "email": "legal-1@example.com"}),
    **records("approvals/service", {"name": "billing", **NO_GRANTS}),
    **records("approvals/slackaccount"),
    **records("approvals/token"),
    **records("runs/endpointtally"),
    **records("runs/run"),
}
