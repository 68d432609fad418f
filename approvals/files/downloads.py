"""Sending a file to someone who may read its approval, in a way that no browser will run."""

from typing import IO

from django.http import FileResponse

from approvals.files import kinds, presence, previews, storage
from approvals.models import File, Preview
from approvals.problems import FileMissing, NotFound, quoted

_HEADERS = {
    "Cache-Control": "private, no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def original(file: File) -> FileResponse:
    if not (content := presence.open_original(file)):
        raise FileMissing(
            f"Storage has lost {quoted(file.name)}. An operator can restore it from a backup, "
            "or the service can upload it again."
        )
    type = file.type if kinds.has_preview(file.type) else kinds.UNKNOWN
    # A character that turns text around could disguise the name's ending.
    name = "".join(each if each.isprintable() else "_" for each in file.name)
    return _response(content, type, name, as_attachment=True)


def page(file: File, number: int) -> FileResponse:
    """An image of its preview, which Waypost encoded."""
    result = Preview.objects.filter(file=file).values_list("result", flat=True).first()
    if result and 1 <= number <= len(previews.Preview.stored(result).pages):
        if content := storage.open_part(file, name := previews.page_name(number)):
            return _response(content, "image/webp", name, as_attachment=False)
        presence.order_preview(file)
    raise NotFound(f"The preview of {quoted(file.name)} has no page {number}.")


def _response(content: IO[bytes], type: str, name: str, *, as_attachment: bool) -> FileResponse:
    return FileResponse(
        content, as_attachment=as_attachment, filename=name, content_type=type, headers=_HEADERS
    )
