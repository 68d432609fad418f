"""Copying what a step attaches to the storage for files, before its approval is registered.

Storage keeps a name and its bytes once, so an attempt that is repeated gets the same ids.
"""

import io
import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO

from runs import stopwatch
from runs.contexts import Source, artifact_path
from runs.definition.attachments import Attachment


class StorageOutage(Exception):
    """The step is not to blame, so it runs again for as long as this lasts."""


def store(run_id: str, source: Source, attachments: Sequence[Attachment]) -> list[str]:
    """The files' ids. If one of them is refused, none is stored."""
    with ExitStack() as stack:
        # Slow storage must not use up the step's timeout, or the run's.
        stack.callback(stopwatch.pause())
        try:
            contents = [stack.enter_context(_open(run_id, source, each)) for each in attachments]
            pairs = list(zip(attachments, contents, strict=True))
            for attachment, content in pairs:
                attachment.check_size(content.seek(0, os.SEEK_END))
            return [source.upload(attachment.name, content) for attachment, content in pairs]
        except OSError as error:
            raise StorageOutage(f"Its artifacts cannot be read ({error.strerror})") from error


def _open(run_id: str, source: Source, attachment: Attachment) -> IO[bytes]:
    if isinstance(attachment.content, bytes):
        return io.BytesIO(attachment.content)
    try:
        return source.open(artifact_path(run_id, attachment.content["$artifact"]))
    except FileNotFoundError:
        raise attachment.refusal("It is not an artifact of this run.") from None
