import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command
from django.urls import get_resolver

from approvals.access import grants, tokens
from approvals.models import Service
from tests.access.test_every_route import patterns
from tests.support import cast
from tests.support.scim import Scim, refusal

NOTHING = "0" * 8 + "-0000" * 3 + "-" + "0" * 12


def test_only_a_service_with_the_grant_may_use_scim(service):
    for holder in (service, cast.person("admin-1", role="admin")):
        assert "--scim" in refusal(Scim(tokens.issue(holder).secret).try_user(), 403)
    response = Scim("").get("ServiceProviderConfig")
    assert "Bearer" in refusal(response, 401)
    assert response["WWW-Authenticate"] == "Bearer"


def test_a_service_with_the_grant_is_refused_by_every_other_route(directory, client):
    headers = {"Authorization": f"Bearer {tokens.issue(directory).secret}"}
    routes = {
        route
        for route in patterns(get_resolver().url_patterns)
        if route.startswith(("api/", "steps/", "metrics"))
    }
    assert len(routes) > 20

    for route in routes - {"api/v1/schema", "api/v1/docs"}:
        path = "/".join(NOTHING if "<" in part else part for part in route.split("/"))
        for send in (client.get, client.post):
            response = send(f"/{path}", headers=headers)
            assert (response.status_code, b"--scim" in response.content) == (403, True), route


def test_a_paused_service_can_read_and_adds_nobody(scim, directory):
    grants.set_paused(directory, True, "A bad sync", by=directory.actor)

    assert "paused" in refusal(response := scim.try_user(), 429)
    assert response["Retry-After"]
    assert scim.get("Users").json()["totalResults"] == 0


def test_a_revoked_token_and_an_inactive_service_are_refused(scim, directory):
    tokens.revoke(directory.tokens.all())
    assert "revoked" in refusal(scim.get("Users"), 401)

    grants.grant(directory, is_active=False)
    assert "deactivated" in refusal(Scim(tokens.issue(directory).secret).get("Users"), 401)


@pytest.mark.parametrize("other", ["--policy=refunds", "--inline-policies"])
def test_the_grant_goes_with_no_other_in_either_order(db, other):
    call_command("addservice", "directory", "--scim")
    call_command("addservice", "shop", other)

    for command in (
        ["addservice", "both", "--scim", other],
        ["grant", "directory", other],
        ["grant", "shop", "--scim"],
    ):
        with pytest.raises(CommandError, match="no other grant"):
            call_command(*command)
    assert dict(Service.objects.values_list("name", "scim")) == {"directory": True, "shop": False}


def test_a_service_with_something_pending_cannot_be_given_the_grant(shop, capsys):
    plain = cast.api_of(grants.add_service("plain"))
    approval = plain.register()

    with pytest.raises(CommandError, match="have not ended"):
        call_command("grant", "plain", "--scim")

    plain.cancel(approval)
    call_command("grant", "plain", "--scim")
    assert "plain now has: --scim" in capsys.readouterr().out


def test_the_admin_gives_the_grant_only_alone(db, client):
    client.force_login(cast.person("admin-1", role="admin"))
    form = {"name": "okta", "is_active": "on", "scim": "on"}
    form |= {"grants-TOTAL_FORMS": 1, "grants-INITIAL_FORMS": 0}

    for more in ({"inline_policies": "on"}, {"grants-0-kind": "flow", "grants-0-value": "order"}):
        assert "no other grant" in client.post("/admin/approvals/service/add/", form | more).text
    assert "/scim/v2/Users" in client.post("/admin/approvals/service/add/", form).text
    assert Service.objects.get().scim


def test_a_server_without_a_directory_does_not_load_the_libraries():
    script = (
        "import sys, django; django.setup(); import waypost.urls, waypost.refusals;"
        "print([name for name in sys.modules if name.startswith('scim2')])"
    )

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
