"""Text on its way into an input and back, through a browser that alters line ends and NUL.

Hidden characters go in spelled out, so that a reviewer can see them and delete them.
"""

import re

from approvals.characters import spell_out

_SPELLED = re.compile(r"⟦U\+([0-9A-F]{4,5})(?: x([0-9]{1,7}))?⟧")
_MOST_RESTORED = 2_000_000


def with_plain_line_ends(typed: str) -> str:
    return typed.replace("\r\n", "\n").replace("\r", "\n")


def for_typing(text: str) -> str:
    # A draft that only imitates a spelling must not come back with the real character.
    return with_plain_line_ends(spell_out(text.replace("⟦U+", "⟦U+27E6⟧U+")))


def as_meant(typed: str, original: str) -> str:
    """Edited text, with the original's line ends and whichever of its hidden characters remain."""
    if original.count("\r\n") == original.count("\n") > 0:
        typed = typed.replace("\n", "\r\n")
    offered = {match[0] for match in _SPELLED.finditer(for_typing(original))}
    if sum(int(times or 1) for _, times in _SPELLED.findall(typed)) > _MOST_RESTORED:
        raise ValueError("Holds too many hidden characters.")

    def restore(match: re.Match[str]) -> str:
        return chr(int(match[1], 16)) * int(match[2] or 1) if match[0] in offered else match[0]

    return _SPELLED.sub(restore, typed)
