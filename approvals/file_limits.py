"""What a file's name and size may be. Flows check these too, so they need no Django."""

import re
import unicodedata

from approvals.problems import TooLarge

MB = 1024 * 1024
LARGEST_FILE = 25 * MB
LONGEST_FILE_NAME = 255


def read_file_name(typed: str) -> str:
    """Without the folders of a path, which mean nothing here."""
    name = unicodedata.normalize("NFC", re.split(r"[/\\]", typed)[-1].strip())
    if not name.strip("."):
        raise ValueError("Must be a file's name, such as receipt.jpg.")
    if len(name) > LONGEST_FILE_NAME:
        raise ValueError(f"Must be at most {LONGEST_FILE_NAME} characters long.")
    if any(unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in name):
        raise ValueError("Must be one line, with no control characters.")
    return name


def check_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise TooLarge(f"A file may be {LARGEST_FILE // MB} MB ({LARGEST_FILE:,} bytes) at most.")
