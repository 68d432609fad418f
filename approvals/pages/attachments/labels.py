"""A file's type and size in words, and whether its name claims another type."""

from pathlib import PurePosixPath

from approvals.files import kinds

_TYPES = {
    "image/jpeg": "JPEG image",
    "image/png": "PNG image",
    "image/webp": "WebP image",
    "image/gif": "GIF image",
    "image/heic": "HEIC image",
    kinds.PDF: "PDF",
    kinds.TEXT: "Text",
    kinds.CSV: "CSV table",
    kinds.SVG: "SVG drawing",
    kinds.HTML: "HTML page",
    kinds.XML: "XML",
    kinds.UNKNOWN: "Unknown type",
    "application/zip": "ZIP archive",
    "application/x-msdownload": "Windows program",
    "application/x-executable": "Linux program",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "Word document",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "Excel workbook",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": "PowerPoint file",
}

_MARKUP = {kinds.SVG, kinds.HTML, kinds.XML}
# What each ending can honestly be. Markup may lack what it is known by, and text may look like it.
_FITTING = {
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), frozenset({"image/jpeg"})),
    ".png": {"image/png"},
    ".webp": {"image/webp"},
    ".gif": {"image/gif"},
    ".pdf": {kinds.PDF},
    ".svg": {kinds.SVG},
    ".xml": kinds.TEXTS | _MARKUP,
    **dict.fromkeys((".html", ".htm", ".md"), kinds.TEXTS | {kinds.HTML, kinds.XML}),
    **dict.fromkeys((".txt", ".log", ".csv", ".tsv", ".json"), kinds.TEXTS),
}
# These have many signatures each, but none is of a type that an ending above names.
_OTHER_ENDINGS = {
    *(".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".odt", ".ods", ".zip", ".gz"),
    *(".heic", ".avif", ".tif", ".tiff", ".bmp", ".mp3", ".mp4", ".mov"),
    *(".exe", ".com", ".scr", ".msi", ".dll", ".jar", ".lnk"),
}
# These are text, so no picture should have their endings.
_SCRIPTS = {".bat", ".cmd", ".hta", ".js", ".ps1", ".py", ".sh", ".vbs"}


def type_in_words(type: str) -> str:
    return _TYPES.get(type, type)


def false_ending(name: str, type: str) -> str:
    """The name's ending, if the bytes are not what it claims."""
    ending = PurePosixPath(name.rstrip(". ")).suffix.lower()
    if ending in _FITTING:
        is_false = type not in _FITTING[ending]
    elif ending in _OTHER_ENDINGS:
        is_false = kinds.has_preview(type) or type in _MARKUP
    else:
        is_false = ending in _SCRIPTS and type in kinds.DRAWN
    return ending if is_false else ""
