import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session

from approvals import clock
from approvals.access import grants
from approvals.admin.services import ServiceAdmin
from approvals.models import Grant, GrantKind, Service, Token
from tests.admin.staff import history, list_of, secrets_in, url_of
from tests.support import cast
from tests.support.api import Api

ACCOUNT = "runner@example.iam.gserviceaccount.com"


def rows(*granted):
    fields = {"grants-TOTAL_FORMS": len(granted)}
    for number, (kind, value) in enumerate(granted):
        fields |= {f"grants-{number}-kind": kind, f"grants-{number}-value": value}
    return fields


def stored(service):
    return Service.objects.get(pk=service.pk)


def test_adding_a_service_shows_its_token_and_webhook_secret(admin):
    granted = rows(("webhook-origin", "HTTPS://Shop.example.com:443/"), ("policy", "Refunds"))

    token, secret = secrets_in(admin.add(Service, name="Shop", **granted))

    service = Service.objects.get(name="shop")
    assert secret == service.webhook_secret
    assert Api(token).get("/approvals").status_code == 200
    assert list(map(str, service.grants.all())) == [
        "--webhook-origin https://shop.example.com",
        "--policy refunds",
    ]


@pytest.mark.parametrize(
    "reveal",
    [
        lambda admin, service: admin.add(Service, name="other"),
        lambda admin, service: admin.act("issue_token", service),
        lambda admin, service: admin.confirm("rotate_webhook_secret", service),
        lambda admin, service: admin.act("make_password_link", admin.person),
    ],
    ids=["add", "token", "rotation", "password link"],
)
def test_a_secret_is_on_one_uncached_page_and_nowhere_else(admin, service, reveal):
    page = reveal(admin, service)

    assert "no-store" in page.headers["Cache-Control"]
    assert "messages" not in admin.cookies
    assert LogEntry.objects.exists()
    elsewhere = [
        list(LogEntry.objects.values()),
        [session.get_decoded() for session in Session.objects.all()],
        [admin.get(url_of(each)).text for each in [*Service.objects.all(), *Token.objects.all()]],
        [admin.get(url).text for url in ("/admin/", list_of(Service), list_of(Token))],
    ]
    assert secrets_in(page)
    assert not [secret for secret in secrets_in(page) if secret in str(elsewhere)]


@pytest.mark.parametrize(
    ("granted", "reason"),
    [
        ([("policy", "refunds"), ("policy", "refunds")], "appears twice"),
        ([("policy", "refunds"), ("policy", "Refunds")], "appears twice"),
        ([("google-account", "a@example.com"), ("google-account", "A@example.com")], "twice"),
        ([("google-account", ACCOUNT.upper())], "already signs in as a service"),
        ([("google-account", "runner")], "valid email"),
        ([("workflows-project", "my-project")], "not a project number"),
        ([("webhook-origin", "https://example.com/hooks")], "has a path"),
        ([("webhook-origin", "")], "required"),
        ([("", "refunds")], "required"),
        ([("flow", "a\0")], "Null characters"),
    ],
)
def test_a_bad_grant_is_refused_with_its_reason(admin, granted, reason):
    grants.add_service("first", [(GrantKind.GOOGLE_ACCOUNT, ACCOUNT)])

    assert reason in admin.add(Service, name="second", **rows(*granted)).text
    assert Service.objects.count() == 1


def test_a_grant_that_the_service_already_has_is_refused(admin):
    service = grants.add_service("shop", [(GrantKind.POLICY, "refunds")])

    page = admin.edit(service, **rows(("policy", "refunds"), ("policy", "REFUNDS")))

    assert "appears twice" in page.text


def test_a_google_account_taken_during_the_save_is_a_message(admin, service, monkeypatch):
    def save_model(self, request, obj, form, change):
        grants.add_service("other", [(GrantKind.GOOGLE_ACCOUNT, ACCOUNT)])

    monkeypatch.setattr(ServiceAdmin, "save_model", save_model)

    assert (
        "Nothing was saved"
        in admin.edit(service, **rows(("google-account", ACCOUNT), ("flow", "a"))).text
    )


def test_swapping_two_policies_changes_the_default(admin):
    service = grants.add_service("shop", [(GrantKind.POLICY, "a"), (GrantKind.POLICY, "b")])

    admin.edit(service, **rows(("policy", "b"), ("policy", "a")))

    assert stored(service).granted(GrantKind.POLICY) == ["b", "a"]


def test_a_grant_is_taken_away_and_the_history_names_it(admin, service):
    project = service.grants.first()

    admin.edit(service, **{"grants-0-DELETE": "on"})

    assert stored(service).granted(GrantKind.WORKFLOWS_PROJECT) == []
    assert str(project) in history(service)[0][1]


def test_a_service_is_switched_off_but_never_renamed(admin, service):
    api = cast.api_of(service)

    admin.edit(service, name="other", is_active=[])

    assert stored(service).name == "shop"
    assert api.get("/approvals").status_code == 401
    assert "Make shop active first" in admin.act("issue_token", service).text


@pytest.mark.parametrize(
    "meanwhile",
    [lambda: Service.objects.update(is_active=False), lambda: Grant.objects.first().delete()],
    ids=["deactivation", "grant taken away"],
)
def test_an_old_form_undoes_nothing(admin, service, meanwhile):
    page = admin.get(url_of(service))
    meanwhile()
    before = [*Service.objects.values(), *Grant.objects.values()]

    assert "while this page was open" in admin.submit(page, inline_policies=[]).text
    assert [*Service.objects.values(), *Grant.objects.values()] == before


def test_a_rotation_during_the_save_itself_stands(admin, service, monkeypatch):
    rotated = []

    def save_form(self, request, form, change):
        rotated.append(grants.rotate_webhook_secret(service))
        return form.save(commit=False)

    monkeypatch.setattr(ServiceAdmin, "save_form", save_form)
    admin.edit(service, inline_policies=[])

    assert (stored(service).inline_policies, [stored(service).webhook_secret]) == (False, rotated)


def test_one_confirmation_rotates_once_and_both_secrets_sign(admin, service):
    question, other_tab = (admin.act("rotate_webhook_secret", service) for _ in range(2))

    first, again = admin.submit(question), admin.submit(question)

    assert "sign for 1 day" in first.text
    assert secrets_in(again) == secrets_in(first)
    assert "already rotated" in admin.submit(other_tab).text
    assert stored(service).signing_secrets(clock.now()) == [
        *secrets_in(first),
        service.webhook_secret,
    ]
    assert history(service) == [("admin-1", "Rotated the webhook secret.")]


def test_revoking_a_token_leaves_the_others_and_is_recorded_once(admin, service):
    revoked, kept = cast.api_of(service), cast.api_of(service)
    token = Token.objects.earliest("id")

    assert "Revoked 1 token." in admin.confirm("revoke", token).text
    assert "Nothing was left to revoke." in admin.act("revoke", token).text

    assert [api.get("/approvals").status_code for api in (revoked, kept)] == [401, 200]
    assert history(token) == [("admin-1", "Revoked.")]


def test_an_admin_cannot_issue_a_token_for_a_person(admin, reviewer_1):
    added = admin.post(f"{list_of(Token)}add/", {"person": reviewer_1.pk, "digest": "0" * 64})
    admin.act("issue_token", reviewer_1)

    assert added.status_code == 403
    assert not Token.objects.exists()
