import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from approvals.access import people
from approvals.models import GrantKind, Person
from tests.pages.reading import elements, path, submit, typed_comment, words
from tests.signing_in.trips import EMAIL, destination, who
from tests.support import cast
from tests.support.peers import status

pytestmark = pytest.mark.usefixtures("reviewer_1")

SIGN_OUT = "/?gcp-iap-mode=CLEAR_LOGIN_COOKIE"


def test_the_header_signs_a_person_in_and_they_can_decide(proxy, shop, client):
    approval, header = shop.register(), proxy.header("Reviewer-1@Example.com")

    assert client.get(path(approval), headers=header).status_code == 200
    submit(client, approval, headers=header)

    assert "Approved by" in words(client.get(path(approval), headers=header))
    assert (who(client), proxy.fetches) == ("reviewer-1", 1)


def test_the_sign_in_page_leads_straight_on(proxy, client):
    page = client.get("/accounts/login/?next=/?tab=decided", headers=proxy.header(EMAIL))

    assert page.url == "/?tab=decided"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"aud": "/projects/123/locations/europe-west1/services/other"}, "wrong audience"),
        ({"aud": None}, "wrong audience"),
        ({"iss": "https://accounts.google.com"}, "not IAP"),
        ({"iat": 1000, "exp": 2000}, "expired"),
        ({"key": ec.generate_private_key(ec.SECP256R1())}, "signature"),
        ({"key_id": "key-2"}, "not signed by one of Google's keys"),
        ({"sub": None}, "names no account"),
    ],
)
def test_a_wrong_header_is_refused_with_the_reason(proxy, client, change, reason):
    page = client.get("/", headers=proxy.header(EMAIL, **change))

    assert (page.status_code, reason in words(page), who(client)) == (401, True, None)


@pytest.mark.parametrize("junk", ["x", "..", "a.b.c", "é.é.é", "W10.W10."])
def test_junk_in_the_header_is_refused(proxy, client, junk):
    assert client.get("/", headers={"X-Goog-IAP-JWT-Assertion": junk}).status_code == 401


@pytest.mark.parametrize("url", ["/", "/admin/", "/accounts/login/"])
def test_neither_a_session_nor_an_unsigned_header_is_enough(proxy, client, url):
    client.get("/", headers=proxy.header(EMAIL))

    page = client.get(url, headers={"X-Goog-Authenticated-User-Email": EMAIL})

    assert (page.status_code, "did not come through the proxy" in words(page)) == (401, True)


def test_a_stranger_ends_the_session_and_gets_no_account(proxy, client):
    client.get("/", headers=proxy.header(EMAIL))

    page = client.get("/", headers=proxy.header("new@example.com"))

    assert (page.status_code, who(client), Person.objects.count()) == (403, None, 1)
    assert "You came as new@example.com" in words(page)
    assert SIGN_OUT in [link["href"] for link in elements(page, "a")]


def test_a_deactivated_person_and_a_new_account_at_an_old_address_are_refused(
    proxy, client, reviewer_1
):
    client.get("/", headers=proxy.header(EMAIL))
    assert "already in use" in words(client.get("/", headers=proxy.header(EMAIL, sub="new")))

    people.deactivate(reviewer_1)
    assert "is deactivated" in words(client.get("/", headers=proxy.header(EMAIL)))


def test_another_persons_header_switches_the_session(proxy, client):
    other = cast.person("reviewer-2")
    client.get("/", headers=proxy.header(EMAIL))

    assert other.email in words(client.get("/", headers=proxy.header(other.email)))
    assert who(client) == "reviewer-2"


def test_a_page_that_one_person_opened_never_acts_for_another(proxy, shop, client):
    other = proxy.header(cast.person("reviewer-2", "reviewers").email)
    approval = shop.register()
    client.get(path(approval), headers=proxy.header(EMAIL))

    page = submit(client, approval, comment="Checked.", headers=other)

    assert (page.status_code, typed_comment(page)) == (401, "Checked.")
    assert client.get("/live", headers={**other, "HX-Request": "true"}).status_code == 401
    assert shop.read(approval)["status"] == "pending"


def test_keys_that_cannot_be_fetched_lose_no_comment(proxy, shop, client):
    proxy.faults["/keys"] = status(500)

    page = submit(client, shop.register(), comment="Checked.", headers=proxy.header(EMAIL))

    assert (page.status_code, typed_comment(page)) == (503, "Checked.")


def test_probes_and_tokens_need_no_header_and_the_header_is_no_token(proxy, shop, client):
    assert [client.get(url).status_code for url in ("/health", "/ready")] == [200, 200]
    assert shop.try_register().status_code == 201
    assert client.get("/api/v1/approvals", headers=proxy.header(EMAIL)).status_code == 401


def test_with_a_client_id_the_header_stands_for_a_service_account_and_no_other(
    proxy, service, client, settings
):
    def status_with(address, **changes):
        return client.get("/api/v1/approvals", headers=proxy.header(address, **changes)).status_code

    account = "workflow@shop.iam.gserviceaccount.com"
    for granted in (account, EMAIL):
        service.grants.create(kind=GrantKind.GOOGLE_ACCOUNT, value=granted)
    assert status_with(account) == 401

    settings.WAYPOST_IAP_CLIENT_ID = "1234-abcd.apps.googleusercontent.com"

    assert status_with(account) == 200
    assert status_with(f"other-{account}") == 403
    assert status_with(EMAIL) == 401
    assert status_with(account, email=None) == 401
    assert status_with(account, aud="/projects/1/global/backendServices/2") == 401
    assert status_with(account, key=ec.generate_private_key(ec.SECP256R1())) == 401


@pytest.mark.parametrize("url", ["/accounts/logout/", "/admin/logout/"])
def test_signing_out_also_signs_out_of_the_proxy(proxy, client, url):
    client.get("/", headers=proxy.header(EMAIL))

    page = client.post(url, headers=proxy.header(EMAIL))

    assert (destination(page), who(client)) == (SIGN_OUT, None)


def test_the_header_counts_for_nothing_unless_iap_is_set(proxy, client, settings):
    settings.WAYPOST_IAP_AUDIENCE, settings.WAYPOST_PASSWORD_SIGN_IN = "", True

    assert client.get("/", headers=proxy.header(EMAIL)).status_code == 302
    assert proxy.fetches == 0


def test_the_public_keys_need_no_header(proxy, client):
    answer = client.get("/.well-known/jwks.json")

    assert (answer.status_code, len(answer.json()["keys"]), answer.cookies) == (200, 2, {})
