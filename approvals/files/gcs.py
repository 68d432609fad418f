"""A Google Cloud Storage bucket as storage. This is imported only if one is used."""

import os
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.core.files import File
from google.api_core.exceptions import NotFound
from google.cloud.storage.retry import DEFAULT_RETRY
from storages.backends.gcloud import GoogleCloudStorage

from approvals.files import storage

# Or the client asks about the bucket in threads of its own, which takes one more permission.
os.environ.setdefault("DISABLE_GCS_PYTHON_CLIENT_OTEL_BUCKET_METADATA", "true")


class GoogleBucket(GoogleCloudStorage):
    """django-storages has no setting for timeouts here, and would try for two minutes.

    So each method that Waypost uses makes its own call.
    """

    def __init__(self, bucket_name: str, location: str) -> None:
        super().__init__(bucket_name=bucket_name, location=location)
        retry = DEFAULT_RETRY.with_delay(initial=0.2).with_timeout(storage.SILENCE_SECONDS / 2)
        self._limits = {"timeout": storage.SILENCE_SECONDS, "retry": retry}

    def _save(self, name: str, content: IO[bytes]) -> str:
        blob = self.bucket.blob(self._key(name), chunk_size=storage.PIECE_BYTES)
        # With no size, because the client reads a file that it knows to be under 8 MB whole.
        blob.upload_from_file(content, content_type=storage.STORED_TYPE, **self._limits)
        return name

    def _open(self, name: str, mode: str = "rb") -> "File[bytes]":
        with self._existing(name) as blob, ExitStack() as unless_whole:
            copy = unless_whole.enter_context(SpooledTemporaryFile(storage.PIECE_BYTES))
            blob.download_to_file(copy, **self._limits)
            copy.seek(0)
            unless_whole.pop_all()
        return File(copy, name)

    def size(self, name: str) -> int:
        with self._existing(name) as blob:
            blob.reload(**self._limits)
        return int(blob.size)

    def delete(self, name: str) -> None:
        with suppress(NotFound):
            self.bucket.delete_blob(self._key(name), **self._limits)

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        prefix = self._key(f"{name}/")
        listing = self.bucket.list_blobs(prefix=prefix, delimiter="/", **self._limits)
        files = [blob.name.removeprefix(prefix) for blob in listing]
        return [each.removeprefix(prefix).rstrip("/") for each in listing.prefixes], files

    def _key(self, name: str) -> str:
        return posixpath.join(self.location, name)

    @contextmanager
    def _existing(self, name: str) -> Iterator[Any]:
        try:
            yield self.bucket.blob(self._key(name))
        except NotFound as error:
            raise FileNotFoundError(name) from error
