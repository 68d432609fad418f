"""Tells a file's media type from its first bytes. Its name is never asked."""

import re
from typing import IO

from approvals.files import texts

PHOTOS = frozenset({"image/jpeg", "image/png", "image/webp", "image/gif"})
PDF = "application/pdf"
TEXT = "text/plain"
CSV = "text/csv"
SVG = "image/svg+xml"
HTML = "text/html"
XML = "application/xml"
UNKNOWN = "application/octet-stream"
# By what their previews are.
DRAWN, TEXTS = PHOTOS | {PDF}, frozenset({TEXT, CSV})

# Documents that may be all ASCII, but are not meant to be read so.
_SIGNATURES = {
    PDF: re.compile(rb"(\xef\xbb\xbf)?\s{0,1000}%PDF-\d"),
    "application/rtf": re.compile(rb"\{\\rtf"),
    "application/postscript": re.compile(rb"%!PS"),
}
_BINARY = re.compile(rb"[\x00-\x06]")
# What may come before the first element: declarations and comments.
_PROLOG = re.compile(r"(?:\s+|<\?.*?\?>|<!--.*?-->)*+", re.DOTALL)
_FIRST_TAG = re.compile(r"<(!doctype\s+)?(?:[\w.-]+:)?([a-z_][\w.-]*)(?=[\s/>])", re.IGNORECASE)
_HTML_TAGS = re.compile(
    r"html|head|body|meta|link|title|script|style|iframe|div|span|p|a|b|br|img|h[1-6]|table|ul|form"
)


def has_preview(type: str) -> bool:
    return type in DRAWN or type in TEXTS


def type_of(content: IO[bytes]) -> str:
    """Reads from the start of `content`, and leaves it at the start."""
    content.seek(0)
    head = texts.head_of(content)
    content.seek(0)
    for type, signature in _SIGNATURES.items():
        if signature.match(head.data):
            return type
    guess = _by_signature(head.data)
    # Signatures such as "BM", "MZ" and "GIF" also begin ordinary words.
    if guess != UNKNOWN and _BINARY.search(head.data):
        return guess
    text = texts.text_of(head)
    if text is None:
        return guess
    if markup := _markup_type(text.value, head.is_cut):
        return markup
    return CSV if texts.rows_of(text.value, head.is_cut) else TEXT


def _by_signature(data: bytes) -> str:
    import filetype

    try:
        guess: str | None = filetype.guess_mime(data)
    except RecursionError:  # It calls itself for each of Zstandard's empty frames.
        return UNKNOWN
    return "image/png" if guess == "image/apng" else guess or UNKNOWN


def _markup_type(text: str, is_cut: bool) -> str | None:
    text = text.strip()
    prolog = _PROLOG.match(text)
    tag = _FIRST_TAG.match(text, prolog.end() if prolog else 0)
    is_declared = text.startswith("<?xml")
    if tag is None:
        return XML if is_declared else None
    doctype, name = tag[1], tag[2].lower()
    if name == "svg":
        return SVG
    if name == "html":
        return HTML
    if is_declared or doctype:
        return XML
    # A log's "<info> started" and a chat's "<a> hello" are never closed.
    if _HTML_TAGS.fullmatch(name) and (len(name) > 1 or f"</{name}>" in text.lower()):
        return HTML
    is_closed = text.endswith(("/>", f"{tag[0].replace('<', '</')}>"))
    return XML if is_closed or (is_cut and re.match(r"[^>]*>\s*<", text[tag.end() :])) else None
