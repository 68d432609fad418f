from uuid import UUID

import pytest

from approvals.characters import spell_out
from approvals.files import previews
from approvals.models import Preview
from approvals.pages.attachments import names
from approvals.pages.rendering import images, markdown
from tests.pages.reading import elements, path, words
from tests.support.files import photo

NAMES = [
    "receipt.jpg",
    "my scan (1).png",
    "Reçu.jpg",
    "50%25.png",
    "a.gif",
    "A.gif",
    "_x_\u200b.jpg",
]
FILES = [{"id": f"{n:032x}", "name": name} for n, name in enumerate(NAMES, start=0xABC)]


def placed_by(text):
    def place(image):
        found = names.meant_by(image.name, FILES)
        return f"<q>{'|'.join(each['name'] for each in found)}</q>" if found else None

    return markdown.render(text, place)


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("receipt.jpg", "receipt.jpg"),
        (" ./Receipt.JPG ", "receipt.jpg"),
        ('receipt.jpg "As paid"', "receipt.jpg"),
        ("attachment:receipt.jpg", "receipt.jpg"),
        ("attachment://receipt.jpg", "receipt.jpg"),
        (FILES[0]["id"], "receipt.jpg"),
        (f"Attachment:{str(UUID(FILES[0]['id'])).upper()}", "receipt.jpg"),
        ("my scan (1).png", "my scan (1).png"),
        ("<my scan (1).png>", "my scan (1).png"),
        ("my%20scan%20%281%29.png", "my scan (1).png"),
        ("my\u00a0scan (1).png", "my scan (1).png"),
        ("Rec\u0327u.jpg", "Reçu.jpg"),
        ("re%C3%A7u.jpg", "Reçu.jpg"),
        ("recu.jpg", "Reçu.jpg"),
        ("50%25.png", "50%25.png"),
        ("A.gif", "A.gif"),
        ("a.GIF", "a.gif|A.gif"),
        ("_x_\u200b.jpg", "_x_\u200b.jpg"),
    ],
)
def test_a_file_is_found_by_its_name_or_id_as_people_write_them(written, name):
    assert f"See <q>{name}</q>.</p>" in placed_by(f"See ![the [first] one]({written}).")


@pytest.mark.parametrize(
    "text",
    [
        "![a](https://example.com/receipt.jpg)",
        "![a](//example.com/receipt.jpg)",
        "![a](data:image/png;base64,AAAA)",
        "![a](/receipt.jpg)",
        "![a](../receipt.jpg)",
        f"![a](/approvals/{'1' * 32}/files/{FILES[0]['id']})",
        f"![a]({'f' * 32})",
        "![a](attachment:)",
        "![a](other.jpg)",
        "[a](receipt.jpg)",
        "`![a](receipt.jpg)`",
        "```\n![a](receipt.jpg)\n```",
        "[![a](receipt.jpg)](https://example.com)",
        '<img src="receipt.jpg">',
        images.MARKER.format(0),
        "> 500 ![a](receipt.jpg)",
    ],
)
def test_anything_else_is_shown_as_it_is_without_attachments(text):
    assert placed_by(text) == markdown.render(text)
    assert not elements(placed_by(text), "img")


def test_a_text_places_only_so_many_and_the_rest_stay_as_written():
    html = placed_by("![](a.gif) " * (images.MOST_PLACED + 1))

    assert html.count("<q>") == images.MOST_PLACED
    assert html.count("![](a.gif)") == 1


def sources(page):
    return [(each["src"], each["alt"]) for each in elements(page, "img")]


def test_the_draft_the_context_and_the_editors_preview_load_only_the_preview(shop, tab):
    other = shop.register_with({"other.jpg": photo()})["attachments"][0]["id"]
    alt = '"><b>Paid\u202e'
    fields = {"context": "![](r.jpg)", "draft": f"![{alt}](r.jpg) ![x]({other})", "editable": True}
    approval = shop.register_with({"r.jpg": photo()}, **fields)
    assert words(tab.get(path(approval))).count("The preview is being made.") == 3
    Preview.objects.update(result=previews.Preview([(3, 2)], 1).as_json())
    url = f"{path(approval)}/files/{approval['attachments'][0]['id']}/pages/1"

    page = tab.get(path(approval))
    edit = {"edit-0": "![Typed](R.jpg)"}
    form = {"show": "changes", "draft_hash": approval["draft_hash"], **edit}
    typed = tab.post(path(approval), form, headers={"HX-Request": "true"})

    assert sources(page) == [(url, spell_out(alt)), (url, "r.jpg"), (url, "r.jpg")]
    assert f"{spell_out(alt)} · r.jpg ![x]({other}) Not shown: no attachment" in words(page)
    # The comparison beside it shows the source.
    assert sources(typed) == [(url, "Typed")]
    assert "![Typed](R.jpg)" in words(typed)


def test_a_name_that_is_ambiguous_or_not_a_photos_places_nothing_and_says_so(shop, tab):
    files = [("r.jpg", photo()), ("r.jpg", photo((9, 9))), ("logo.svg", b"<svg></svg>")]
    ids = [shop.upload(*each)["id"] for each in files]
    approval = shop.register(attachments=ids, draft="![a](r.jpg)\n\n![b](logo.svg)")

    page = tab.get(path(approval))

    assert "![a](r.jpg) Not shown: 2 attachments have this name" in words(page)
    assert "![b](logo.svg) Not shown: this attachment is not a photo" in words(page)
    assert not any("data-shows" in each for each in elements(page))


def test_a_name_that_no_attachment_has_is_pointed_out_only_where_there_are_some(shop, tab):
    draft = "![a](typo.jpg) ![b](attachment://typo.jpg) ![c](https://example.com/r.jpg)"
    remark = "Not shown: no attachment has this name"

    said = words(tab.get(path(shop.register_with({"r.jpg": photo()}, draft=draft))))

    assert f"![a](typo.jpg) {remark} ![b](attachment://typo.jpg) {remark}" in said
    assert said.count(remark) == 2
    assert remark not in words(tab.get(path(shop.register(draft=draft))))
