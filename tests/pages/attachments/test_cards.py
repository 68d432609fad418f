import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.files import previews
from approvals.models import File, Preview
from approvals.pages.attachments import labels
from tests.pages.reading import elements, part, path, submit, words
from tests.support.files import encrypted_pdf, pdf, photo
from tests.support.rules import small
from tests.support.storage import make_previews, original_of

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def stamps(page):
    return [each["value"] for each in elements(page, "input") if each.get("name") == "file"]


def poll(tab, approval, page):
    seen = [each["value"] for each in elements(page, "input") if each.get("name") == "seen"]
    return tab.get(f"{path(approval)}/live", {"seen": seen, "file": stamps(page)})


def approve_button(page):
    return next(each for each in elements(page, "button") if each.get("id") == "approve")


def store_previews(**preview):
    Preview.objects.update(result=previews.Preview(**preview).as_json(), due_at=None)


def test_each_kind_of_file_is_shown_in_its_own_way_or_says_why_not(shop, tab):
    files = {
        "receipt.jpg": photo((120, 80)),
        "invoice.pdf": pdf(2, size=(20, 30)),
        "locked.pdf": encrypted_pdf(),
        "logo.png": SVG,
        "note.txt": "Dear <b>team</b>,\nsee https://example.com, M\xfcller".encode("cp1252"),
        "lines.csv": "sku,price\n<img src=x>,=1+1\nA\u200b1,5\n".encode(),
    }
    approval = shop.register_with(files, draft="Refund it")
    make_previews()

    page = tab.get(path(approval))

    images, said, html = elements(page, "img"), words(page), page.content.decode()
    assert [each["alt"] for each in images] == [
        "receipt.jpg",
        "invoice.pdf, page 1 of 2",
        "invoice.pdf, page 2 of 2",
    ]
    assert (images[0]["width"], images[0]["height"], images[0]["loading"]) == ("120", "80", "lazy")
    assert {tab.get(each["src"])["Content-Type"] for each in images} == {"image/webp"}
    assert "6 attachments" in re.search('<p class="byline">.*?</p>', html, re.DOTALL)[0]
    assert "No preview. The file is encrypted" in said
    assert f"logo.png SVG drawing · {len(SVG)} bytes Download" in said
    assert "Its name ends in .png, but its content is something else: SVG drawing." in said
    assert "Files of this type have no preview." in said
    assert "alert(1)" not in html
    assert "Dear <b>team</b>, see https://example.com, Müller Read as Windows-1252." in said
    assert "<td>&lt;img src=x&gt;</td><td>=1+1</td>" in html
    assert "⟦U+200B⟧</mark>1</td>" in html
    links = [each for each in elements(page, "a") if each.get("class") == "download"]
    assert sorted(tab.get(each["href"]).getvalue() for each in links) == sorted(files.values())
    assert not any("example.com" in each.get("href", "") for each in elements(page))


def test_a_name_cannot_hide_its_ending_or_become_markup(shop, tab):
    approval = shop.register_with({'"><i>\u202egpj.exe': photo()})
    store_previews(pages=[(1, 1)], page_count=1)

    page = tab.get(path(approval))

    assert "\u202e" not in page.content.decode()
    assert not elements(page, "i")
    assert elements(page, "img")[0]["alt"] == '"><i>⟦U+202E⟧gpj.exe'
    assert "Its name ends in .exe, but its content is something else: JPEG image." in words(page)


@pytest.mark.parametrize(
    ("name", "type", "ending"),
    [
        ("IMG_1.JPEG", "image/jpeg", ""),
        ("scan", "application/pdf", ""),
        ("invoice v1.2", "application/pdf", ""),
        ("one column.csv", "text/plain", ""),
        ("export.txt", "text/csv", ""),
        ("deploy.sh", "text/plain", ""),
        ("book.xlsx", "application/zip", ""),
        ("book.xls", "text/html", ".xls"),
        ("invoice.PDF.", "application/x-msdownload", ".pdf"),
        ("photo.jpg", "image/png", ".jpg"),
        ("run.bat", "image/gif", ".bat"),
    ],
)
def test_an_ending_is_called_false_only_if_the_bytes_contradict_it(name, type, ending):
    assert labels.false_ending(name, type) == ending


@pytest.mark.parametrize(
    ("content", "preview", "said"),
    [
        (pdf(), {"pages": [(1, 1)] * 20, "page_count": 31}, "the first 20 of its 31 pages are"),
        (photo(format="GIF"), {"pages": [(1, 1)], "page_count": 9}, "first of its 9 frames is"),
        (b"text", {"text": "Pay 12", "is_cut": True}, "Pay 12 […] Only the beginning is shown."),
        (b"a,b\n1,2\n", {"rows": [["a", "b"]] * 3, "is_cut": True}, "its first 3 rows."),
        (b"a,b\n1,2\n", {"rows": [["a"] * 50] * 2, "is_cut": True}, "2 rows and 50 columns."),
    ],
    ids=["pages", "frames", "text", "rows", "columns"],
)
def test_a_preview_that_leaves_something_out_says_so(shop, tab, content, preview, said):
    approval = shop.register_with({"a": content})
    store_previews(**preview)

    assert said in words(tab.get(path(approval)))


def test_twenty_long_documents_draw_one_page_each_and_link_to_the_rest(shop, tab):
    approval = shop.register_with({f"{n}.pdf": pdf() for n in range(20)}, draft="Pay them")
    store_previews(pages=[(1681, 2379)] * 20, page_count=20)

    page = tab.get(path(approval))

    assert len(elements(page, "img")) == 20
    assert len({each["href"] for each in elements(page, "a") if "data-zoom" in each}) == 400
    assert len(page.content) < 200_000


def test_twenty_large_tables_share_the_room_of_one(shop, tab):
    approval = shop.register_with({f"{n}.csv": b"a,b\n1,2\n" for n in range(20)})
    store_previews(rows=[["123"] * 50] * 300)

    page = tab.get(path(approval))

    assert len(elements(page, "tr")) == 300
    assert words(page).count("Only part of the table is shown: its first 15 rows.") == 20


def test_a_poll_sends_a_card_only_when_its_state_has_changed(shop, tab):
    approval = shop.register_with({"a.txt": b"First words", "b.bin": b"\0\1\2"})
    waiting = tab.get(path(approval))
    assert "The preview is being made." in words(waiting)
    assert poll(tab, approval, waiting).status_code == 204

    Preview.objects.update(failures=1)
    assert "could not be made yet" in words(poll(tab, approval, waiting))
    make_previews()
    arrived = poll(tab, approval, waiting)
    assert "First words" in words(arrived)
    assert stamps(arrived) == ["1-ready"]

    ready = tab.get(path(approval))
    with CaptureQueriesContext(connection) as queries:
        assert poll(tab, approval, ready).status_code == 204
    [about_files] = [each["sql"] for each in queries if re.search("_file|_preview", each["sql"])]
    assert not re.search(r'"result"(?! IS NULL)', about_files)


def test_a_lost_file_is_announced_until_it_is_back(shop, tab):
    approval = shop.register_with({"a.txt": b"First words"})
    make_previews()
    ready = tab.get(path(approval))
    original_of(approval["attachments"][0]).unlink()
    submit(tab, approval)

    lost = tab.get(path(approval))
    for page in (lost, poll(tab, approval, ready)):
        assert "Storage has lost a.txt. This cannot be approved until" in words(page)
        assert "First words" not in words(page)
        assert "disabled" in approve_button(page)
        assert "lost a file, so this cannot be approved" in part(page, "actions")

    shop.upload("a.txt", b"First words")
    make_previews()
    back = poll(tab, approval, lost)
    assert File.objects.get().missing_since is None
    assert "First words" in words(back)
    assert "lost-files" in [each.get("id") for each in elements(back)]
    assert "has lost" not in words(back)
    assert "disabled" not in approve_button(back)


def test_files_are_shown_with_no_draft_after_the_decision_and_for_a_spot_check(shop, refunds, tab):
    decided = shop.register_with({"a.txt": b"First words"})
    refunds.save(small(sample="100%"))
    sampled = refunds.register(attachments=[decided["attachments"][0]["id"]])
    make_previews()
    submit(tab, decided)

    for approval, said in [(decided, "Approved by"), (sampled, "Disagree")]:
        page = words(tab.get(path(approval)))
        assert said in page
        assert "First words" in page
        assert "the title is the whole question" not in page


def test_an_approval_without_files_has_nothing_about_them(shop, tab):
    approval = shop.register(draft="![a](a.jpg)")

    with CaptureQueriesContext(connection) as queries:
        page = tab.get(path(approval))
        poll(tab, approval, page)

    assert not [each for each in queries if "approvals_file" in each["sql"]]
    assert not re.search("attach|zoom|lost-files", page.content.decode(), re.IGNORECASE)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"Pay 10" + b"\n" * 60 + b"and 5000 more\n", "bytes · 61 lines Download"),
        (b"Pay 10\n", "bytes · 1 line Download"),
        (b"sku,name,price\n1,Mug,5000\n", "bytes · 2 rows, 3 columns Download"),
    ],
    ids=["lines", "line", "table"],
)
def test_a_card_says_how_much_there_is_to_scroll_through(shop, tab, content, said):
    approval = shop.register_with({"a": content})
    make_previews()

    assert said in words(tab.get(path(approval)))


@pytest.mark.parametrize(
    ("content", "start"),
    [
        (b"March <b>,,\nsku,n,sum\nA,1,5\n", "<caption>March &lt;b&gt;</caption><thead><tr><th>s"),
        (b"March\nShop 1\n\nsku,n\nA,1\nB,2\nC,3\n", "<caption>March\nShop 1</caption><thead>"),
        (b",sum\nA,1\nB,2\n", "<thead><tr><td></td><th>sum"),
        (b"sep=,\nsku\nA\nB\n", "<thead><tr><th>sku"),
    ],
    ids=["title", "two titles", "empty corner", "one column"],
)
def test_a_title_above_a_tables_header_is_its_caption(shop, tab, content, start):
    approval = shop.register_with({"a.csv": content})
    make_previews()

    assert f"<table>{start}" in tab.get(path(approval)).content.decode()
