"""Characters that cannot be seen, or that reorder their neighbours.

Pages and Slack spell them out as ⟦U+202E⟧, and rules look past them.
"""

import re

# Controls, and what Unicode calls default-ignorable or draws as nothing.
HIDDEN = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    r"\u200b-\u200f\u2028-\u202e\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb"
    r"\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_RIGHT_TO_LEFT = r"[\u05d0-\u05f2\u0620-\u065f\u066e-\u06d3\u06fa-\u06ff\u0750-\u077f]"
_JOINING = rf"(?:{_RIGHT_TO_LEFT}|[\u06d5\u0710-\u074a\u0900-\u0dff])"
_EMOJI = (
    r"[\xa9\xae\u203c\u2049\u2122\u2139\u2194-\u21aa\u231a-\u23ff\u24c2\u25aa-\u27bf\u2934\u2935"
    r"\u2b05-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
)
_IDEOGRAPH = r"[\u3400-\u9fff\U00020000-\U0003134f]"
# Any other run of tag characters is a way to smuggle a sentence past the reader.
_FLAG_TAGS = "|".join(
    "".join(chr(0xE0000 + ord(letter)) for letter in region)
    for region in ("gbeng", "gbsct", "gbwls")
)
# Where such a character is simply part of writing a language or an emoji.
_ORDINARY = "|".join(
    [
        r"\r(?=\n)",
        rf"(?<={_JOINING})[\u200c\u200d](?={_JOINING}|\s|$)",
        rf"(?:(?<={_RIGHT_TO_LEFT})|(?<={_RIGHT_TO_LEFT}[.!:\u060c\u061f]))[\u200f\u061c]",
        rf"(?<={_EMOJI})(?:\ufe0f?\u200d(?={_EMOJI})|[\ufe0e\ufe0f])",
        r"(?<=[0-9#*])\ufe0f(?=\u20e3)",
        rf"(?<=\U0001f3f4)(?:{_FLAG_TAGS})\U000e007f",
        rf"(?<={_IDEOGRAPH})[\U000e0100-\U000e01ef]",
    ]
)
_CANDIDATE = re.compile(rf"(?={HIDDEN})(?:{_ORDINARY}|(?P<hidden>.)(?P=hidden)*+)")


def spell_out(text: str) -> str:
    return _CANDIDATE.sub(_spelling, text)


def _spelling(match: re.Match[str]) -> str:
    if match["hidden"] is None:
        return match[0]
    times = f" x{len(match[0])}" if len(match[0]) > 1 else ""
    return f"⟦U+{ord(match['hidden']):04X}{times}⟧"
