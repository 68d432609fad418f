"""Reading `WAYPOST_FILES_URL`, which says where attachments are kept."""

import re
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from waypost import environment as env

# By scheme: the back end, the extra of django-storages that it needs, and that extra's library.
_BUCKETS = {
    "s3": ("approvals.files.s3.S3Bucket", "s3", "boto3"),
    "gs": ("approvals.files.gcs.GoogleBucket", "google", "google.cloud.storage"),
}
# An address may hold a secret, so no message repeats one.
_FORMS = "Must be a folder, file:///FOLDER, s3://BUCKET/PREFIX or gs://BUCKET/PREFIX."


def storage(text: str) -> dict[str, Any]:
    """As an entry of Django's `STORAGES`."""
    scheme, is_url, rest = env.one_line(text).partition("://")
    if not is_url:
        # Such as s3:/bucket, which would quietly become a folder. C: is a drive.
        if re.match(r"\w{2,}:", text):
            raise ValueError(_FORMS)
        return in_folder(_folder(text))
    if scheme.lower() in _BUCKETS:
        return _in_bucket(scheme.lower(), rest)
    if scheme.lower() == "file" and (path := rest.removeprefix("localhost")).startswith("/"):
        return in_folder(_folder(env.one_line(unquote(path))))
    raise ValueError(_FORMS)


def in_folder(folder: Path) -> dict[str, Any]:
    return {"BACKEND": "approvals.files.storage.Folder", "OPTIONS": {"location": folder}}


def _folder(text: str) -> Path:
    folder = env.folder(text)
    # A folder that cannot be reached just now is an outage, and votes must go on during one.
    with suppress(OSError):
        if folder.is_file():
            raise ValueError(f"{folder} is a file, not a folder.")
    return folder


def _in_bucket(scheme: str, address: str) -> dict[str, Any]:
    backend, extra, library = _BUCKETS[scheme]
    bucket, *steps = address.split("/")
    if re.search("[@?#]", address):
        raise ValueError(
            f"Must be only {scheme}://BUCKET/PREFIX. Credentials, regions and endpoints come from "
            "the library's own variables."
        )
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]+[a-z0-9]", bucket):
        raise ValueError(f"Must have a bucket's name, in lower case, after {scheme}://.")
    if {".", ".."} & set(steps) or "\\" in address:
        raise ValueError("Its prefix must have no backslash, and no . or .. between slashes.")
    if not (_is_installed("storages") and _is_installed(library)):
        # Not Waypost's own extra, since pip might look for that name in a public index.
        raise ValueError(f"{scheme}:// needs a library: pip install 'django-storages[{extra}]'")
    options = {"bucket_name": bucket, "location": "/".join(filter(None, steps))}
    return {"BACKEND": backend, "OPTIONS": options}


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False
