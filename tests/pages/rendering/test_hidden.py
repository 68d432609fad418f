import sys
import unicodedata

import pytest

from approvals.characters import spell_out
from approvals.pages.rendering.hidden import visible

SCOTLAND = "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("invoice\u202efdp.exe", "invoice⟦U+202E⟧fdp.exe"),
        ("pay\u200dpal", "pay⟦U+200D⟧pal"),
        ("a\0b\x1bc", "a⟦U+0000⟧b⟦U+001B⟧c"),
        ("safe\rrm", "safe⟦U+000D⟧rm"),
        ("10\u200f 20", "10⟦U+200F⟧ 20"),
        ("a" + "\u200b" * 500, "a⟦U+200B x500⟧"),
        ("\U0001f3f4\U000e0068\U000e0069", "\U0001f3f4⟦U+E0068⟧⟦U+E0069⟧"),
        ("😀\ufe0f\ufe01", "😀\ufe0f⟦U+FE01⟧"),
        ("ب\u202eب", "ب⟦U+202E⟧ب"),
    ],
)
def test_a_hidden_character_is_spelled_out(text, spelled):
    assert spell_out(text) == spelled


@pytest.mark.parametrize(
    "text",
    [
        "مرحبا بالعالم.\u200f",
        "\u200c".join(["می", "خواهم"]),
        "क्\u200dष",
        "👨\u200d👩\u200d👧 👩🏽\u200d💻 ❤\ufe0f\u200d🔥 🏳\ufe0f\u200d🌈 1\ufe0f\u20e3 🇩🇪",
        SCOTLAND,
        "one\r\ntwo\tthree\n",
    ],
)
def test_languages_and_emoji_read_normally(text):
    assert spell_out(text) == text


def test_every_control_and_format_character_is_caught_unless_it_is_drawn():
    characters = map(chr, range(sys.maxunicode + 1))
    suspects = [c for c in characters if unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp")]

    missed = [c for c in suspects if c in spell_out(f"a{c}b") and c not in "\t\n"]

    assert {unicodedata.name(c).split()[0] for c in missed} == {"ARABIC", "SYRIAC", "KAITHI"}


def test_visible_text_is_escaped_and_its_hidden_characters_are_marked():
    html = visible("<b>\u202e")

    assert html.startswith("&lt;b&gt;<mark")
    assert html.endswith("⟦U+202E⟧</mark>")
