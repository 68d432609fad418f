"""When two subjects are the same. The server and its stand-in for tests share this."""

import re
from unicodedata import normalize

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


def spelling_of(text: str) -> str:
    """The one spelling by which a subject is found. Stored links depend on it, so never change it.

    It ignores letter case, spare spaces, invisible characters and variant forms of letters.
    """
    folded = normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
    return re.sub(" ?: ?", ":", " ".join(normalize("NFKC", folded).split()))
