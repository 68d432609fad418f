"""The text of a receipt, a key set or evidence, however it was saved."""

import json


def text_of(saved: str | bytes, errors: str = "strict") -> str:
    """Without a byte order mark or outer whitespace. It raises `UnicodeDecodeError`.

    Windows PowerShell saves a command's output as UTF-16.
    """
    text = saved.decode(json.detect_encoding(saved), errors) if isinstance(saved, bytes) else saved
    return text.removeprefix("\ufeff").strip()
