"""Reading settings from the environment. A wrong one stops start-up, with its name."""

import os
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from difflib import get_close_matches
from email.utils import parseaddr
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured
from environ import Env
from filelock import FileLock

from approvals import origins
from approvals.policy.durations import read_seconds

T = TypeVar("T")
Default = TypeVar("Default")

_PREFIX = "WAYPOST_"
_asked_for: set[str] = set()
_ON, _OFF = ("on", "true", "yes", "1"), ("off", "false", "no", "0")

# Ports that speak TLS from the first byte: the standard's, and Amazon SES's second.
_IMPLICIT_TLS_PORTS = (465, 2465)
_STARTTLS_PORT = 587


def read(name: str, reader: Callable[[str], T], default: Default) -> T | Default:
    """The variable as `reader` understands it. Blank is the same as unset."""
    _asked_for.add(name)
    text = os.environ.get(name, "").strip()
    try:
        return reader(text) if text else default
    except ValueError as error:
        raise ImproperlyConfigured(f"{name}: {error}") from None


def require_together(names: list[str], optional: list[str]) -> None:
    """Any one of these settings is of use only with all of `names`."""
    given = [name for name in names + optional if os.environ.get(name, "").strip()]
    if given and (missing := [name for name in names if name not in given]):
        raise ImproperlyConfigured(f"{' and '.join(missing)} must be set, because {given[0]} is.")


def refuse_misspellings() -> None:
    """Only near misses: Kubernetes and clients set other variables with the same prefix."""
    known = [name.removeprefix(_PREFIX) for name in _asked_for if name.startswith(_PREFIX)]
    for name in os.environ.keys() - _asked_for:
        if (bare := name.removeprefix(_PREFIX)) in _asked_for and bare.endswith("_URL"):
            raise ImproperlyConfigured(f"{name} is not a setting. Did you mean {bare}?")
        near = get_close_matches(name.removeprefix(_PREFIX), known, n=1, cutoff=0.8)
        if name.startswith(_PREFIX) and near:
            raise ImproperlyConfigured(f"{name} is not a setting. Did you mean {_PREFIX}{near[0]}?")


def switch(text: str) -> bool:
    if text.lower() not in _ON + _OFF:
        raise ValueError(f"Must be on or off, not {text!r}.")
    return text.lower() in _ON


def one_of(*choices: str) -> Callable[[str], str]:
    def choose(text: str) -> str:
        for choice in choices:
            if choice.lower() == text.lower():
                return choice
        raise ValueError(f"Must be {' or '.join(choices)}, not {text!r}.")

    return choose


def names_a_collector() -> bool:
    """Whether OpenTelemetry's own variables ask for traces. Its SDK reads them again."""
    if read("OTEL_SDK_DISABLED", str.lower, "") == "true":
        return False
    if read("OTEL_TRACES_EXPORTER", str.lower, "") == "none":
        return False
    otlp = "OTEL_EXPORTER_OTLP"
    if not (read(f"{otlp}_TRACES_ENDPOINT", url, "") or read(f"{otlp}_ENDPOINT", url, "")):
        return False
    over_http = one_of("http/protobuf")
    if not read(f"{otlp}_TRACES_PROTOCOL", over_http, ""):
        read(f"{otlp}_PROTOCOL", over_http, "")
    return True


def one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("Must be one line, with no control characters.")
    return text


def whole_number(text: str, least: int, most: int) -> int:
    if not (text.strip().isdecimal() and least <= int(text) <= most):
        raise ValueError(f"Must be a whole number from {least} to {most}, not {text!r}.")
    return int(text)


def port(text: str) -> int:
    return whole_number(text, 1, 65535)


def lease_seconds(text: str) -> float:
    if not 1 <= (seconds := read_seconds(text)) <= 3600:
        raise ValueError(f"Must be from 1 to 3600 seconds, not {text!r}.")
    return seconds


def pruning_age(text: str) -> timedelta:
    if not 1 <= (days := read_seconds(text) / 86_400) <= 36_500:
        raise ValueError(f"Must be from one day to 100 years, such as 90d, not {text!r}.")
    return timedelta(days=days)


def modules(text: str) -> list[str]:
    names = text.replace(",", " ").split()
    for name in names:
        if name.endswith(".py") or not all(part.isidentifier() for part in name.split(".")):
            raise ValueError(
                f"{name!r} is not a module's name. For shop/flows.py, write shop.flows."
            )
    return names


def secret_list(text: str) -> list[str]:
    listed = [each.strip() for each in text.split(",")]
    if not listed[0]:
        raise ValueError("The first secret, which signs, is empty.")
    return list(dict.fromkeys(filter(None, listed)))


def base_urls(text: str) -> list[str]:
    return [origins.read_origin(url(each.strip())) for each in text.strip(",").split(",")]


def url(text: str) -> str:
    # First, because the other refusals repeat the text.
    if re.search(r":(?!//).*@", text):
        raise ValueError("Must not have a user name or a password in it.")
    return str(origins.split(text))


def host(base_url: str) -> str:
    return str(origins.split(base_url).host)


def loopback_origin(text: str) -> str:
    if not origins.is_loopback(url(text)):
        raise ValueError(f"Must be on loopback, as a Google access token goes there, not {text!r}.")
    return origins.read_origin(text)


def protected_url(text: str) -> str:
    """One that keys and secrets can travel by. No message repeats it: it may be a stray secret."""
    with suppress(ValueError):
        if origins.split(text).scheme == "https" or origins.is_loopback(text):
            return text
    raise ValueError("Must be an https:// address with no user name, or one on loopback.")


def issuer(text: str) -> str:
    # Providers' consoles show the address of the discovery document as often as the issuer.
    base = protected_url(text).rstrip("/").removesuffix("/.well-known/openid-configuration")
    if "?" in base or len(base) > 200:
        raise ValueError("Must have no ?query, and 200 characters at most.")
    return origins.origin_of(base) + urlsplit(base).path


def domains(text: str) -> list[str]:
    names = [name.removeprefix("@") for name in text.lower().replace(",", " ").split()]
    if not all(re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", name) for name in names):
        raise ValueError(
            "Must be whole domains with commas between, as in example.com,example.org."
        )
    return names


def claim_name(text: str) -> str:
    is_a_switch = text.lower() in _ON + _OFF
    if is_a_switch or not (text.isprintable() and re.fullmatch(r"""[^\s,"']{1,200}""", text)):
        raise ValueError(f"Must be the name of one claim, such as groups, not {text!r}.")
    return text


def iap_audience(text: str) -> str:
    if not re.fullmatch(r"/projects/[0-9]+(/[\w.:-]+){2,}", text):
        raise ValueError(
            "Must have the project's number, not its id, as in "
            "/projects/NUMBER/locations/REGION/services/NAME."
        )
    return text


def database(text: str) -> dict[str, Any]:
    _check_url(text, ["postgres", "postgresql", "sqlite"], "postgres://USER:PASSWORD@HOST/NAME")
    config: dict[str, Any] = Env.db_url_config(text)
    if config["NAME"] in ("", ":memory:"):
        raise ValueError("Names no database. It should end in /NAME.")
    if "sqlite" in config["ENGINE"] and config.get("OPTIONS"):
        raise ValueError("Takes no ?options for SQLite.")
    return config


def broker(text: str) -> str:
    _check_url(text, ["redis", "rediss"], "redis://HOST:6379/0")
    if not (urlsplit(text).path.strip("/") or "0").isdecimal():
        raise ValueError("Must end in the number of a Redis database, as in redis://HOST:6379/0.")
    return _verifying(text) if urlsplit(text).scheme == "rediss" else text


def _verifying(broker_url: str) -> str:
    """Unless its URL says so, Celery checks no certificate."""
    address, _, query = broker_url.partition("?")
    options = dict(parse_qsl(query))
    demand = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        raise ValueError("Its option ssl_cert_reqs must be required, optional or none.")
    options["ssl_cert_reqs"] = demand
    if demand != "none":
        options.setdefault("ssl_check_hostname", "true")
    return f"{address}?{urlencode(options)}"


def email(text: str) -> dict[str, Any]:
    schemes = ["smtp", "smtp+tls", "smtp+ssl", "smtps", "consolemail", "filemail"]
    _check_url(text, schemes, "smtp+tls://USER:PASSWORD@HOST:587")
    config: dict[str, Any] = Env.email_url_config(text)
    if "smtp" in config["EMAIL_BACKEND"] and not config["EMAIL_HOST"]:
        raise ValueError("Names no host.")
    if "filebased" in config["EMAIL_BACKEND"] and not config["EMAIL_FILE_PATH"]:
        raise ValueError("Names no folder.")
    return config | _mail_transport(urlsplit(text).scheme, config["EMAIL_PORT"])


def _mail_transport(scheme: str, port: int | None) -> dict[str, Any]:
    """django-environ takes smtps:// for STARTTLS on any port, and knows no port but 25."""
    transport: dict[str, Any] = {}
    if scheme == "smtps" and (not port or port in _IMPLICIT_TLS_PORTS):
        transport |= {"EMAIL_USE_SSL": True, "EMAIL_USE_TLS": False}
    if not port and scheme in ("smtps", "smtp+ssl", "smtp+tls"):
        transport["EMAIL_PORT"] = _STARTTLS_PORT if scheme == "smtp+tls" else _IMPLICIT_TLS_PORTS[0]
        if scheme != "smtp+ssl":
            transport["EMAIL_BACKEND"] = "waypost.smtp.SubmissionOrRelay"
    return transport


def sender(text: str) -> str:
    if not text.isprintable() or "@" not in parseaddr(text)[1].strip("@"):
        raise ValueError(f"Must be an address, as in Waypost <waypost@example.com>, not {text!r}.")
    return text


def folder(text: str) -> Path:
    try:
        return Path(text).expanduser().absolute()
    except RuntimeError:
        raise ValueError(f"There is no home folder for {text!r}.") from None


def _check_url(text: str, schemes: list[str], example: str) -> None:
    # These may hold a password, so no message repeats them.
    malformed = f"Has no valid host and port. Write {example}, and percent-encode the password."
    try:
        parts = urlsplit(text)
        _ = parts.port
    except ValueError:
        raise ValueError(malformed) from None
    if parts.scheme not in schemes:
        raise ValueError(f"Must start with {'://, '.join(schemes)}://, as in {example}.")
    # A bare / or # in the password cuts the address short, and the rest would pass for a name.
    if parts.netloc and "@" in parts.path + parts.fragment:
        raise ValueError(malformed)


def prepare_data_dir(folder: Path) -> str:
    """Create the folder if need be, and return the secret key that is kept in it."""
    key_file = folder / "secret-key"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "secret-key.lock"):
            key_file.touch(mode=0o600)
            if not key_file.read_text().strip():
                key_file.write_text(secrets.token_urlsafe(48))
            return key_file.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(f"WAYPOST_DATA_DIR: cannot use {folder}. {error}") from None
