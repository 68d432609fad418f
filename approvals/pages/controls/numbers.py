"""Numbers as people type them. What could mean two amounts is refused, never guessed."""

import re
import unicodedata
from typing import Any

from approvals import jsontext
from approvals.problems import Invalid
from approvals.schemas.checking import NOT_A_NUMBER

# One comma might be a decimal one. Two, or one before a point, can only group thousands.
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?:(?:,\d{3}){2,}|(?:,\d{3})+(?=\.)|(?:[ ']\d{3})+)(?:\.\d+)?", re.ASCII
)
# Likewise two points, or points or spaces before a comma, which is then the decimal mark.
_CONTINENTAL = re.compile(
    r"[+-]?[1-9]\d{0,2}(?:(?:\.\d{3}){2,}|(?:(?:\.\d{3})+|(?:[ ']\d{3})+),\d{1,2})", re.ASCII
)
# 2.499 is nearly two and a half thousand in much of Europe.
_DOUBTFUL = re.compile(r"[+-]?(?:\d+,\d+|[1-9]\d{0,2}\.\d{3})", re.ASCII)
_FINE_FRACTION = re.compile(r"[+-]?\d+\.\d{2,}[1-9]0*", re.ASCII)
_PLAIN = re.compile(r"(?:\+|(-))?(?=\.?\d)(\d*)(?:\.(\d*))?([eE][+-]?\d+)?", re.ASCII)
# Not NFKC throughout, which would turn 10² into 102.
_LOOKALIKES = str.maketrans("\u2212\xa0\u202f\u2019\uff0e\u066b", "-  '..")


class Doubtful(ValueError):
    """It is a number, but could be either of two."""


def read_number(typed: str, replacing: str = "") -> Any:
    """Whoever changes 3.141 to 3.142 means a fraction, so the number it is `replacing` counts."""
    text = "".join(str(unicodedata.decimal(each, each)) for each in typed.strip())
    text = text.translate(_LOOKALIKES)
    if _GROUPED.fullmatch(text):
        text = re.sub("[, ']", "", text)
    elif _CONTINENTAL.fullmatch(text):
        text = re.sub("[. ']", "", text).replace(",", ".")
    elif _DOUBTFUL.fullmatch(text) and not all(map(_FINE_FRACTION.fullmatch, (text, replacing))):
        whole = re.sub("[,.]", "", text)
        raise Doubtful(f"This could mean two numbers. Write {whole} or {_as_a_fraction(text)}.")
    if plain := _PLAIN.fullmatch(text):
        sign, whole, fraction, exponent = plain.groups("")
        spelling = f"{sign}{whole.lstrip('0') or 0}{fraction and '.'}{fraction}{exponent}"
        try:
            return jsontext.read(spelling.encode())
        except Invalid:
            pass
    raise ValueError(NOT_A_NUMBER)


def _as_a_fraction(text: str) -> str:
    """With the digits that were typed, unless that spelling would be doubted in its turn."""
    fraction = text.replace(",", ".")
    if not _DOUBTFUL.fullmatch(fraction):
        return fraction
    return fraction.rstrip("0").rstrip(".") if fraction.endswith("0") else f"{fraction}0"
