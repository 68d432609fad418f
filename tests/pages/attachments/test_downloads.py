import pytest
from django.core.files.storage import storages

from approvals.models import Vote
from tests.pages.reading import path, submit, typed_comment, words
from tests.support import cast
from tests.support.files import photo
from tests.support.storage import make_previews, original_of

HTML = b"<html><script>alert(1)</script></html>"


def address(approval, index=0):
    return f"{path(approval)}/files/{approval['attachments'][index]['id']}"


def lose(approval, monkeypatch):
    original_of(approval["attachments"][0]).unlink()


def break_storage(approval, monkeypatch):
    def fail(*_):
        raise OSError("/secret/path")

    monkeypatch.setattr(storages["files"], "open", fail)
    monkeypatch.setattr(storages["files"], "size", fail)


TROUBLES = pytest.mark.parametrize(
    ("trouble", "status", "said"),
    [(lose, 409, "Storage has lost 'a.txt'"), (break_storage, 503, "The storage for files")],
)


def test_no_middleware_weakens_what_keeps_a_file_from_running(shop, tab):
    approval = shop.register_with({"a.html": HTML, "b.jpg": photo()})
    make_previews()

    original, image = tab.get(address(approval)), tab.get(f"{address(approval, 1)}/pages/1")

    assert original.getvalue() == HTML
    assert original["Content-Type"] == "application/octet-stream"
    assert original["Content-Disposition"] == 'attachment; filename="a.html"'
    assert image.getvalue()[8:12] == b"WEBP"
    for response in (original, image):
        policy = "default-src 'none'; frame-ancestors 'none'; sandbox"
        assert response["Content-Security-Policy"] == policy
        assert response["X-Content-Type-Options"] == "nosniff"
        assert response["Cross-Origin-Resource-Policy"] == "same-origin"
        assert {"private", "no-store"} <= set(response["Cache-Control"].split(", "))


def test_the_apis_address_leads_a_browser_to_the_file(shop, tab):
    approval = shop.register_with({"a.txt": b"A"})

    assert tab.get(f"/api/v1{address(approval)}", follow=True).getvalue() == b"A"


def test_a_file_is_found_only_under_an_approval_that_names_it(shop, tab):
    mine = shop.register_with({"a.txt": b"A"})
    cast.person("lead-1", "leads", password=None)
    hidden = shop.register_with({"b.txt": b"B"}, policy=cast.policy("group:leads"))
    borrowed = address({**hidden, "id": mine["id"]})

    for url in (address(hidden), borrowed, f"{address(mine)}/pages/1", f"{address(mine)}/pages/0"):
        response = tab.get(url)
        assert response.status_code == 404
        assert "Nothing here" in words(response)


@TROUBLES
def test_a_file_that_cannot_be_sent_gives_a_page(shop, tab, monkeypatch, trouble, status, said):
    approval = shop.register_with({"a.txt": b"A"})
    trouble(approval, monkeypatch)

    response = tab.get(address(approval))

    assert response.status_code == status
    assert f"The file is not available {said}" in words(response)
    assert "secret" not in words(response)


@TROUBLES
def test_a_vote_that_storage_stops_says_why_and_keeps_the_typing(
    shop, tab, monkeypatch, trouble, status, said
):
    policy = cast.policy(bulk_approve=True)
    approval = shop.register_with({"a.txt": b"A"}, draft="Pay 5", editable=True, policy=policy)
    trouble(approval, monkeypatch)
    item = f"{approval['id']} {approval['draft_hash']}"

    page = submit(tab, approval, comment="Checked.", **{"edit-0": "Pay 4"})
    swap = submit(tab, approval, comment="Checked.", headers={"HX-Request": "true"})
    bulk = tab.post("/bulk", {"verdict": "approve", "item": item, "comment": "All."}, follow=True)

    assert (page.status_code, swap.status_code) == (status, 200)
    assert all(said in words(each) for each in (page, swap, bulk))
    assert (typed_comment(page), typed_comment(bulk)) == ("Checked.", "All.")
    assert typed_comment(page, "edit-0") == "Pay 4"
    assert not Vote.objects.exists()
