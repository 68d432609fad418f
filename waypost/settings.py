"""Django's settings. Everything that an operator may change comes from the environment."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from csp.constants import NONE, SELF
from django.conf import global_settings
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

from waypost import environment as env
from waypost import file_settings
from waypost import slack_settings as slack
from waypost import temporal_settings as temporal
from waypost.telemetry import logs

django_stubs_ext.monkeypatch()

# Addresses

PORT = env.read("PORT", env.port, 8000)
WAYPOST_URLS = env.read(
    "WAYPOST_URL", env.base_urls, [f"http://127.0.0.1:{PORT}", f"http://localhost:{PORT}"]
)
WAYPOST_URL = WAYPOST_URLS[0]
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *map(env.host, WAYPOST_URLS)]
CSRF_TRUSTED_ORIGINS = WAYPOST_URLS

# Waypost does not speak TLS itself, so a public https:// address means that a proxy is in front.
_behind_tls = urlsplit(WAYPOST_URL).scheme == "https"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _behind_tls
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _behind_tls else None
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _behind_tls else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = SECURE_SSL_REDIRECT = _behind_tls
# Programs may call from behind the proxy, and a token that was sent in the clear is past saving.
SECURE_REDIRECT_EXEMPT = [r"^(api|steps|metrics|slack|\.well-known)(/|$)"]
ALLAUTH_TRUSTED_PROXY_COUNT = env.read(
    "WAYPOST_PROXY_COUNT", partial(env.whole_number, least=0, most=9), int(_behind_tls)
)

# Storage

_data_dir = env.read("WAYPOST_DATA_DIR", env.folder, user_data_path("waypost"))
_database: dict[str, Any] = env.read("DATABASE_URL", env.database, {})
SECRET_KEY = env.read("WAYPOST_SECRET_KEY", str, "")
if not _database:
    _stored_key = env.prepare_data_dir(_data_dir)
    SECRET_KEY = SECRET_KEY or _stored_key
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": _data_dir / "waypost.sqlite3"}
elif not SECRET_KEY:
    raise ImproperlyConfigured(
        "WAYPOST_SECRET_KEY is required with DATABASE_URL, and must be the same for every "
        "process. `openssl rand -hex 32` makes one."
    )

# The first signs, and the rest are retired. With none, the secret key signs.
WAYPOST_SIGNING_KEYS: list[str] = env.read("WAYPOST_SIGNING_KEYS", env.secret_list, [])

_is_sqlite = "sqlite" in _database["ENGINE"]
_SQLITE_OPTIONS = {
    # Taking the write lock at BEGIN is what stands in for row locks, which SQLite lacks.
    "transaction_mode": "IMMEDIATE",
    "timeout": 30,
    # Without `secure_delete`, each change would leave a copy of its row in the file's free space.
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
}
_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    # So that a database that vanishes is noticed in a minute, not in two hours.
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "tcp_user_timeout": 60_000,
    # Only `approvals.sql` sends statements that can be prepared.
    "prepare_threshold": 0 if env.read("WAYPOST_PREPARED_STATEMENTS", env.switch, True) else None,
}
# Two instances and a migration fit the 22 that Cloud SQL's smallest tier leaves to its users.
WAYPOST_DB_CONNECTIONS = env.read(
    "WAYPOST_DB_CONNECTIONS", partial(env.whole_number, least=1, most=1000), 10
)
_options = _SQLITE_OPTIONS if _is_sqlite else _POSTGRES_OPTIONS
DATABASES = {
    "default": {
        **_database,
        "ENGINE": _database["ENGINE"] if _is_sqlite else "waypost.postgres",
        "OPTIONS": {**_options, **_database.get("OPTIONS", {})},
        # On SQLite a thread keeps its connection. On PostgreSQL the backend's pool does.
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
    }
}
# In the database, so that the limits on sign-in attempts hold across processes.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "waypost_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
_files = env.read("WAYPOST_FILES_URL", file_settings.storage, None)
WAYPOST_FILES_URL_IS_SET = _files is not None
STORAGES = {
    **global_settings.STORAGES,
    "files": _files or file_settings.in_folder(_data_dir / "files"),
}

# Background work

CELERY_BROKER_URL = env.read("CELERY_BROKER_URL", env.broker, None)
if CELERY_BROKER_URL and _is_sqlite:
    raise ImproperlyConfigured("CELERY_BROKER_URL needs PostgreSQL: set DATABASE_URL as well.")
WAYPOST_LEASE_SECONDS = env.read("WAYPOST_LEASE_SECONDS", env.lease_seconds, 30.0)
WAYPOST_PRUNE_AFTER = env.read("WAYPOST_PRUNE_AFTER", env.pruning_age, None)

# Flows

WAYPOST_FLOWS: list[str] = env.read("WAYPOST_FLOWS", env.modules, [])
MEDIA_ROOT = env.read("WAYPOST_ARTIFACTS_DIR", env.folder, _data_dir / "artifacts")

# Google

WAYPOST_WORKFLOWS_ORIGIN = env.read("WAYPOST_WORKFLOWS_ORIGIN", env.loopback_origin, None)
WAYPOST_GOOGLE_CERTS_URL = env.read(
    "WAYPOST_GOOGLE_CERTS_URL", env.url, "https://www.googleapis.com/oauth2/v1/certs"
)
if WAYPOST_WORKFLOWS_ORIGIN and "GCE_METADATA_HOST" not in os.environ:
    # An emulator has no use for this machine's real identity, which google-auth would go and seek.
    os.environ.setdefault("NO_GCE_CHECK", "true")

# Temporal

WAYPOST_TEMPORAL_ADDRESS = env.read("WAYPOST_TEMPORAL_ADDRESS", temporal.address, "")
WAYPOST_TEMPORAL_API_KEY = env.read("WAYPOST_TEMPORAL_API_KEY", temporal.api_key, "")
WAYPOST_TEMPORAL_CA_FILE = env.read("WAYPOST_TEMPORAL_CA_FILE", temporal.certificates, None)
WAYPOST_TEMPORAL_CERT_FILE = env.read("WAYPOST_TEMPORAL_CERT_FILE", temporal.certificates, None)
WAYPOST_TEMPORAL_KEY_FILE = env.read("WAYPOST_TEMPORAL_KEY_FILE", env.folder, None)
WAYPOST_TEMPORAL_TLS = temporal.uses_tls(
    env.read("WAYPOST_TEMPORAL_TLS", env.switch, None),
    WAYPOST_TEMPORAL_ADDRESS,
    has_credentials=bool(
        WAYPOST_TEMPORAL_API_KEY or WAYPOST_TEMPORAL_CA_FILE or WAYPOST_TEMPORAL_CERT_FILE
    ),
)
env.require_together(
    ["WAYPOST_TEMPORAL_ADDRESS"],
    optional=[f"WAYPOST_TEMPORAL_{name}" for name in ("API_KEY", "CA_FILE", "CERT_FILE", "TLS")],
)
env.require_together(["WAYPOST_TEMPORAL_CERT_FILE", "WAYPOST_TEMPORAL_KEY_FILE"], optional=[])
if WAYPOST_TEMPORAL_CERT_FILE and WAYPOST_TEMPORAL_KEY_FILE:
    temporal.check_key(WAYPOST_TEMPORAL_CERT_FILE, WAYPOST_TEMPORAL_KEY_FILE)

# Mail

_email: dict[str, Any] = env.read("EMAIL_URL", env.email, {})
WAYPOST_SENDS_MAIL = bool(_email)
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.read("WAYPOST_EMAIL_FROM", env.sender, f"waypost@{env.host(WAYPOST_URL)}")
globals().update({name: value for name, value in _email.items() if value})

# Slack

WAYPOST_SLACK_BOT_TOKEN = env.read("WAYPOST_SLACK_BOT_TOKEN", slack.bot_token, "")
WAYPOST_SLACK_APP_TOKEN = env.read("WAYPOST_SLACK_APP_TOKEN", slack.app_token, "")
WAYPOST_SLACK_SIGNING_SECRET = env.read("WAYPOST_SLACK_SIGNING_SECRET", slack.secret, "")
WAYPOST_SLACK_API_URL = env.read("WAYPOST_SLACK_API_URL", slack.api_url, "https://slack.com/api/")
env.require_together(
    ["WAYPOST_SLACK_BOT_TOKEN"],
    optional=[f"WAYPOST_SLACK_{name}" for name in ("APP_TOKEN", "SIGNING_SECRET", "API_URL")],
)

# Ways to sign in

WAYPOST_OIDC_ISSUER = env.read("WAYPOST_OIDC_ISSUER", env.issuer, "")
WAYPOST_OIDC_CLIENT_ID = env.read("WAYPOST_OIDC_CLIENT_ID", env.one_line, "")
WAYPOST_OIDC_CLIENT_SECRET = env.read("WAYPOST_OIDC_CLIENT_SECRET", env.one_line, "")
WAYPOST_OIDC_NAME = env.read("WAYPOST_OIDC_NAME", env.one_line, "")
WAYPOST_OIDC_TRUSTED_DOMAINS: list[str] = env.read("WAYPOST_OIDC_TRUSTED_DOMAINS", env.domains, [])
WAYPOST_OIDC_CREATE_PEOPLE: list[str] = env.read("WAYPOST_OIDC_CREATE_PEOPLE", env.domains, [])
WAYPOST_OIDC_GROUPS_CLAIM = env.read("WAYPOST_OIDC_GROUPS_CLAIM", env.claim_name, "")
env.require_together(
    ["WAYPOST_OIDC_ISSUER", "WAYPOST_OIDC_CLIENT_ID", "WAYPOST_OIDC_CLIENT_SECRET"],
    optional=[
        "WAYPOST_OIDC_NAME",
        "WAYPOST_OIDC_TRUSTED_DOMAINS",
        "WAYPOST_OIDC_CREATE_PEOPLE",
        "WAYPOST_OIDC_GROUPS_CLAIM",
    ],
)
WAYPOST_IAP_AUDIENCE = env.read("WAYPOST_IAP_AUDIENCE", env.iap_audience, "")
WAYPOST_IAP_KEYS_URL = env.read(
    "WAYPOST_IAP_KEYS_URL", env.protected_url, "https://www.gstatic.com/iap/verify/public_key"
)
WAYPOST_IAP_CLIENT_ID = env.read("WAYPOST_IAP_CLIENT_ID", env.one_line, "")
env.require_together(["WAYPOST_IAP_AUDIENCE"], optional=["WAYPOST_IAP_KEYS_URL"])
WAYPOST_PASSWORD_SIGN_IN = env.read(
    "WAYPOST_PASSWORD_SIGN_IN", env.switch, not WAYPOST_IAP_AUDIENCE
)
WAYPOST_ADMIN_CONTACT = env.read("WAYPOST_ADMIN_CONTACT", env.one_line, "")

if WAYPOST_IAP_AUDIENCE and (WAYPOST_OIDC_ISSUER or WAYPOST_PASSWORD_SIGN_IN):
    raise ImproperlyConfigured(
        f"{'WAYPOST_OIDC_ISSUER' if WAYPOST_OIDC_ISSUER else 'WAYPOST_PASSWORD_SIGN_IN'} cannot "
        "be used with WAYPOST_IAP_AUDIENCE: behind the proxy, its header alone says who is there."
    )
if not (WAYPOST_PASSWORD_SIGN_IN or WAYPOST_OIDC_ISSUER or WAYPOST_IAP_AUDIENCE):
    raise ImproperlyConfigured(
        "WAYPOST_PASSWORD_SIGN_IN is off, so nobody could sign in. "
        "Set WAYPOST_OIDC_ISSUER or WAYPOST_IAP_AUDIENCE as well."
    )

# Logs and traces

LOGGING = logs.configuration(
    env.read("WAYPOST_LOG_LEVEL", env.one_of("DEBUG", "INFO", "WARNING", "ERROR"), "INFO"),
    env.read(
        "WAYPOST_LOG_FORMAT", env.one_of("json", "text"), "text" if sys.stderr.isatty() else "json"
    ),
    WAYPOST_FLOWS,
    env.read("GOOGLE_CLOUD_PROJECT", env.one_line, ""),
)
WAYPOST_SENDS_TRACES = env.names_a_collector()

env.refuse_misspellings()

# The application

INSTALLED_APPS = [
    "waypost",
    "approvals",
    "runs",
    "allauth",
    "allauth.account",
    "allauth.socialaccount",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "waypost.health.probes",
    "waypost.vote_requests.watch",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.common.CommonMiddleware",
    "approvals.api.middleware.optional_trailing_slash",
    "approvals.api.middleware.straight_to_the_api",
    "csp.middleware.CSPMiddleware",
    "waypost.submissions.act_once",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "approvals.pages.company.SessionGuard",
    "approvals.pages.stale_forms.StaleFormGuard",
    "approvals.pages.zones.in_the_readers_zone",
    "approvals.pages.admin_text.show_hidden_characters",
]
ROOT_URLCONF = "waypost.urls"
CSRF_FAILURE_VIEW = "approvals.pages.stale_forms.csrf_failure"
DATA_UPLOAD_MAX_MEMORY_SIZE = 2 * 1024 * 1024
# The admin's form of a group has a field for each member, and a directory's groups are large.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 25_000
TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "waypost.formats"

# A wheel carries templates/, static/ and docs/ inside this package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
ASSETS = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "approvals.pages.surroundings.installation",
            ],
            "builtins": ["approvals.pages.authors"],
            "libraries": {
                "pages": "approvals.pages.tags",
                "drafts": "approvals.pages.drafts",
                "timelines": "runs.pages.tags",
                "operations": "waypost.operations.tags",
            },
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
# Served from where they are installed, so there is no collectstatic step to forget.
WHITENOISE_USE_FINDERS = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF, "data:"],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Waypost",
    "DESCRIPTION": "Register an approval, wait for a person to decide it, and get the decision.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": ["approvals.api.describing.add_components"],
}

# Signing in

AUTH_USER_MODEL = "approvals.Person"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"
ACCOUNT_LOGIN_METHODS = {"username", "email"}
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_ADAPTER = "approvals.pages.allauth_adapter.Adapter"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_PASSWORD_RESET_TOKEN_GENERATOR = "approvals.access.password_links.LinkSecrets"
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = ""
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
SOCIALACCOUNT_REQUESTS_TIMEOUT = 5
