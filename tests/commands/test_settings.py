"""The settings module, run afresh in this process under each environment."""

import runpy
import sys
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

import waypost.settings

POSTGRES = {"DATABASE_URL": "postgres://u:hunter2@127.0.0.1/db", "WAYPOST_SECRET_KEY": "key"}


@pytest.fixture
def settings_with(monkeypatch, tmp_path):
    def read(**environment):
        defaults = {"WAYPOST_DATA_DIR": str(tmp_path), "DATABASE_URL": "", "WAYPOST_SECRET_KEY": ""}
        for name, value in {**defaults, **environment}.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(waypost.settings.__file__)

    return read


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PORT", "http"),
        ("PORT", "70000"),
        ("WAYPOST_URL", "example.com"),
        ("WAYPOST_URL", "https://example.com/waypost"),
        ("WAYPOST_URL", "u:hunter2@example.com"),
        ("WAYPOST_PROXY_COUNT", "-1"),
        ("WAYPOST_DATA_DIR", "~no-such-account/waypost"),
        ("WAYPOST_FILES_URL", "~no-such-account/files"),
        ("WAYPOST_FILES_URL", __file__),
        ("WAYPOST_FILES_URL", "file://srv/files"),
        ("WAYPOST_FILES_URL", "ftp://u:hunter2@127.0.0.1/files"),
        ("WAYPOST_FILES_URL", "gcs://receipts"),
        ("WAYPOST_FILES_URL", '"s3://receipts"'),
        ("WAYPOST_FILES_URL", "s3:/receipts"),
        ("WAYPOST_FILES_URL", "s3:///waypost"),
        ("WAYPOST_FILES_URL", "s3://127.0.0.1:9000/receipts"),
        ("WAYPOST_FILES_URL", "s3://key:hunter2@receipts"),
        ("WAYPOST_FILES_URL", "s3://receipts/waypost?secret=hunter2"),
        ("WAYPOST_FILES_URL", "gs://receipts/../other"),
        ("WAYPOST_SECRET_KEY", " "),
        ("WAYPOST_SIGNING_KEYS", ",hunter2"),
        ("WAYPOST_SIGNING_KEY", "hunter2"),
        ("DATABASE_URL", "mysql://u:hunter2@127.0.0.1/db"),
        ("DATABASE_URL", "postgres://u:hunter2@127.0.0.1"),
        ("DATABASE_URL", "postgres://u:hunter2/x@127.0.0.1/db"),
        ("DATABASE_URL", "postgres://u:12/hunter2@127.0.0.1/db"),
        ("DATABASE_URL", "sqlite:///waypost.db?mode=ro"),
        ("CELERY_BROKER_URL", "amqp://u:hunter2@127.0.0.1"),
        ("CELERY_BROKER_URL", "redis://:1/hunter2@127.0.0.1"),
        ("CELERY_BROKER_URL", "redis://127.0.0.1/first"),
        ("EMAIL_URL", "smtp://u:hunter2@"),
        ("EMAIL_URL", "u:hunter2@127.0.0.1"),
        ("EMAIL_URL", "filemail://"),
        ("WAYPOST_EMAIL_FROM", "Waypost"),
        ("WAYPOST_LEASE_SECONDS", "0"),
        ("WAYPOST_LEASE_SECONDS", "soon"),
        ("WAYPOST_FLOWS", "shop/flows.py"),
        ("WAYPOST_WORKFLOWS_ORIGIN", "https://example.com"),
        ("WAYPOST_GOOGLE_CERTS_URL", "certs"),
        ("WAYPOST_LOG_LEVEL", "loud"),
        ("WAYPOST_LOG_FORMAT", "xml"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "collector:4318"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "http://u:hunter2@127.0.0.1/v1/traces"),
        ("WAYPOST_LEASE_SECOND", "30"),
        ("WAYPOST_DATABASE_URL", POSTGRES["DATABASE_URL"]),
    ],
)
def test_a_wrong_setting_is_named_without_its_password(settings_with, name, value):
    with pytest.raises(ImproperlyConfigured, match=f"^{name}") as refusal:
        settings_with(**{**POSTGRES, name: value})

    assert "hunter2" not in str(refusal.value)


COLLECTOR = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4318"}


@pytest.mark.parametrize(
    ("environment", "is_on"),
    [
        ({}, False),
        (COLLECTOR, True),
        ({"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://127.0.0.1:4318/v1/traces"}, True),
        ({**COLLECTOR, "OTEL_SDK_DISABLED": "True"}, False),
        ({**COLLECTOR, "OTEL_TRACES_EXPORTER": "none"}, False),
    ],
)
def test_opentelemetrys_own_variables_turn_traces_on_and_off(settings_with, environment, is_on):
    assert settings_with(**environment)["WAYPOST_SENDS_TRACES"] is is_on


def test_a_collector_that_speaks_grpc_is_refused(settings_with):
    with pytest.raises(ImproperlyConfigured, match=r"^OTEL_EXPORTER_OTLP_PROTOCOL.*http/protobuf"):
        settings_with(**COLLECTOR, OTEL_EXPORTER_OTLP_PROTOCOL="grpc")


@pytest.mark.parametrize(
    ("typed", "secrets"),
    [("", []), ("New,old", ["New", "old"]), (" New ,\r\n old,,New,\n", ["New", "old"])],
)
def test_signing_secrets_keep_their_order_and_case(settings_with, typed, secrets):
    assert settings_with(WAYPOST_SIGNING_KEYS=typed)["WAYPOST_SIGNING_KEYS"] == secrets


def test_programs_behind_a_tls_proxy_get_the_public_keys_without_a_redirect(
    settings_with, settings, client
):
    for name, value in settings_with(WAYPOST_URL="https://waypost.example.com").items():
        if name.startswith("SECURE_"):
            setattr(settings, name, value)

    assert client.get("/accounts/login/").status_code == 301
    assert client.get("/.well-known/jwks.json").status_code == 200


def test_a_broker_is_refused_on_sqlite(settings_with):
    with pytest.raises(ImproperlyConfigured, match="CELERY_BROKER_URL needs PostgreSQL"):
        settings_with(CELERY_BROKER_URL="redis://127.0.0.1")


def test_a_data_folder_that_is_a_file_is_refused(settings_with):
    with pytest.raises(ImproperlyConfigured, match=r"^WAYPOST_DATA_DIR"):
        settings_with(WAYPOST_DATA_DIR=__file__)


@pytest.mark.parametrize(
    ("url", "backend", "options"),
    [
        ("/srv/my files/", "Folder", {"location": Path("/srv/my files")}),
        ("file:///srv/my%20files", "Folder", {"location": Path("/srv/my files")}),
        ("~/files", "Folder", {"location": Path.home() / "files"}),
        (" S3://receipts ", "S3Bucket", {"bucket_name": "receipts", "location": ""}),
        ("gs://receipts//a/b/", "GoogleBucket", {"bucket_name": "receipts", "location": "a/b"}),
    ],
)
def test_files_go_to_a_folder_or_a_bucket(settings_with, url, backend, options):
    files = settings_with(WAYPOST_FILES_URL=url)["STORAGES"]["files"]

    assert (files["BACKEND"].rpartition(".")[2], files["OPTIONS"]) == (backend, options)


def test_files_are_in_the_data_folder_by_default(settings_with, tmp_path):
    read = settings_with(WAYPOST_FILES_URL="")

    assert read["STORAGES"]["files"]["OPTIONS"] == {"location": tmp_path / "files"}
    assert not read["WAYPOST_FILES_URL_IS_SET"]


@pytest.mark.parametrize(
    ("scheme", "absent", "extra"),
    [("s3", "boto3", "s3"), ("s3", "storages", "s3"), ("gs", "google.cloud.storage", "google")],
)
def test_a_bucket_without_its_library_names_the_extra(
    settings_with, monkeypatch, scheme, absent, extra
):
    monkeypatch.setitem(sys.modules, absent, None)

    with pytest.raises(ImproperlyConfigured, match=rf"^WAYPOST_FILES_URL.*storages\[{extra}\]"):
        settings_with(WAYPOST_FILES_URL=f"{scheme}://receipts")


def test_the_generated_secret_key_is_private_and_lasts(settings_with, tmp_path):
    keys = {settings_with()["SECRET_KEY"] for _ in range(2)}

    assert keys == {(tmp_path / "secret-key").read_text()}
    assert (tmp_path / "secret-key").stat().st_mode & 0o777 == 0o600


def test_public_urls_decide_links_hosts_and_cookies(settings_with):
    read = settings_with(WAYPOST_URL=" https://Waypost.example.com/, https://b.example.com:8443,")

    assert read["WAYPOST_URL"] == "https://waypost.example.com"
    assert read["CSRF_TRUSTED_ORIGINS"][1] == "https://b.example.com:8443"
    assert {"waypost.example.com", "b.example.com"} <= set(read["ALLOWED_HOSTS"])
    assert read["SESSION_COOKIE_SECURE"]


def test_variables_that_kubernetes_and_clients_set_are_left_alone(settings_with):
    others = {
        "WAYPOST_PORT": "tcp://10.0.0.1:80",
        "WAYPOST_SERVICE_HOST": "x",
        "WAYPOST_TOKEN": "x",
    }

    assert settings_with(**others)["PORT"] == 8000


@pytest.mark.parametrize(
    "url", ["postgres://u:p%2F%40@//cloudsql/p:r:i/db", "postgres://u:p%2F%40@/db?host=/cloudsql/p"]
)
def test_a_socket_and_an_encoded_password_are_understood(settings_with, url):
    database = settings_with(**{**POSTGRES, "DATABASE_URL": url})["DATABASES"]["default"]

    assert (database["NAME"], database["PASSWORD"]) == ("db", "p/@")
    assert (database["HOST"] or database["OPTIONS"]["host"]).startswith("/cloudsql/p")


OIDC = {
    "WAYPOST_OIDC_ISSUER": "https://id.example.com/realms/staff",
    "WAYPOST_OIDC_CLIENT_ID": "waypost",
    "WAYPOST_OIDC_CLIENT_SECRET": "hunter2",
}
IAP = {"WAYPOST_IAP_AUDIENCE": "/projects/123/global/backendServices/456"}


@pytest.mark.parametrize(
    ("others", "name", "value"),
    [
        *((OIDC, name, " ") for name in OIDC),
        (OIDC, "WAYPOST_OIDC_ISSUER", "hunter2"),
        (OIDC, "WAYPOST_OIDC_ISSUER", "http://id.example.com"),
        (OIDC, "WAYPOST_OIDC_ISSUER", "https://u:hunter2@id.example.com"),
        (OIDC, "WAYPOST_OIDC_ISSUER", "https://id.example.com?secret=hunter2"),
        (OIDC, "WAYPOST_OIDC_CLIENT_SECRET", "hunter2\nmore"),
        (OIDC, "WAYPOST_OIDC_TRUSTED_DOMAINS", "*.example.com"),
        (OIDC, "WAYPOST_OIDC_CREATE_PEOPLE", "true"),
        (OIDC, "WAYPOST_OIDC_GROUPS_CLAIM", "on"),
        (OIDC, "WAYPOST_OIDC_GROUPS_CLAIM", "groups,roles"),
        ({"WAYPOST_OIDC_CREATE_PEOPLE": "example.com"}, "WAYPOST_OIDC_ISSUER", ""),
        ({"WAYPOST_OIDC_GROUPS_CLAIM": "groups"}, "WAYPOST_OIDC_ISSUER", ""),
        (OIDC, "WAYPOST_PASSWORD_SIGN_IN", "never"),
        (OIDC | IAP, "WAYPOST_OIDC_ISSUER", "https://id.example.com"),
        ({"WAYPOST_OIDC_NAME": "Okta"}, "WAYPOST_OIDC_ISSUER", ""),
        ({"WAYPOST_IAP_KEYS_URL": "http://127.0.0.1/keys"}, "WAYPOST_IAP_AUDIENCE", ""),
        (IAP, "WAYPOST_IAP_AUDIENCE", "/projects/shop/global/backendServices/456"),
        (IAP, "WAYPOST_IAP_KEYS_URL", "http://example.com/keys"),
        (IAP, "WAYPOST_PASSWORD_SIGN_IN", "on"),
        ({}, "WAYPOST_PASSWORD_SIGN_IN", "off"),
        ({}, "WAYPOST_PASSWORD_SIGNIN", "off"),
    ],
)
def test_a_wrong_or_half_given_way_to_sign_in_is_named(settings_with, others, name, value):
    with pytest.raises(ImproperlyConfigured, match=f"^{name}") as refusal:
        settings_with(**{**others, name: value})

    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("ending", ["/", "/.well-known/openid-configuration"])
def test_company_sign_in_is_read_as_people_type_it(settings_with, ending):
    typed = {
        "WAYPOST_OIDC_ISSUER": f"https://ID.example.com/realms/staff{ending}",
        "WAYPOST_OIDC_TRUSTED_DOMAINS": "@Example.com, example.org,",
        "WAYPOST_OIDC_CREATE_PEOPLE": " Example.com  @example.org\r\n",
        "WAYPOST_OIDC_GROUPS_CLAIM": " https://example.com/Groups ",
        "WAYPOST_PASSWORD_SIGN_IN": "False",
    }

    read = settings_with(**OIDC | typed)

    assert [read[name] for name in typed] == [
        OIDC["WAYPOST_OIDC_ISSUER"],
        ["example.com", "example.org"],
        ["example.com", "example.org"],
        "https://example.com/Groups",
        False,
    ]


BOT = {"WAYPOST_SLACK_BOT_TOKEN": "xoxb-hunter2"}


@pytest.mark.parametrize(
    ("others", "name", "value", "said"),
    [
        ({}, "BOT_TOKEN", "xapp-hunter2", "Must begin with xoxb-"),
        ({}, "BOT_TOKEN", "xoxp-hunter2", "Must begin with xoxb-"),
        ({}, "BOT_TOKEN", "xoxb-hunter2\nxoxb-other", "Must begin with xoxb-"),
        ({}, "BOT_TOKEN", '"xoxb-hunter2"', "quotes"),
        (BOT, "SIGNING_SECRET", "'hunter2'", "quotes"),
        (BOT, "APP_TOKEN", "xoxb-hunter2", "Must begin with xapp-"),
        (BOT, "API_URL", "https://slack.example.com/api/", "Must be on loopback"),
        (BOT, "API_URL", "https://u:hunter2@slack.example.com/api/", ""),
        ({}, "APP_TOKEN", "xapp-hunter2", "WAYPOST_SLACK_BOT_TOKEN"),
        ({}, "SIGNING_SECRET", "hunter2", "WAYPOST_SLACK_BOT_TOKEN"),
    ],
)
def test_a_wrong_slack_setting_is_named_without_its_secret(
    settings_with, others, name, value, said
):
    with pytest.raises(ImproperlyConfigured, match=f"WAYPOST_SLACK_{name}") as refusal:
        settings_with(**others, **{f"WAYPOST_SLACK_{name}": value})
    assert said in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("path", ["", "/", "/api", "/api/"])
def test_slacks_settings_are_read_as_people_paste_them(settings_with, path):
    read = settings_with(
        WAYPOST_SLACK_BOT_TOKEN=" xoxb-1\r\n",
        WAYPOST_SLACK_APP_TOKEN="xapp-1 ",
        WAYPOST_SLACK_API_URL=f"http://127.0.0.1:9000{path}",
    )
    values = [read[f"WAYPOST_SLACK_{name}"] for name in ("BOT_TOKEN", "APP_TOKEN", "API_URL")]
    assert values == ["xoxb-1", "xapp-1", "http://127.0.0.1:9000/api/"]


def test_iap_turns_passwords_off(settings_with):
    assert settings_with(**IAP)["WAYPOST_PASSWORD_SIGN_IN"] is False
