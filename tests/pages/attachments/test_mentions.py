"""Where files are only named: in the list, in bulk decisions and in a revision."""

import re

from tests.pages.reading import elements, path, submit, words
from tests.support import cast


def marks(page):
    return [each["title"] for each in elements(page, "span") if each.get("class") == "attached"]


def test_the_list_and_each_page_of_a_bulk_decision_count_the_attachments(shop, tab):
    policy = cast.policy(bulk_approve=True, reasons=["fraud"])
    approvals = [shop.register_with(files, policy=policy) for files in ({}, {"a": b"1", "b": b"2"})]
    items = [f"{each['id']} {each['draft_hash']}" for each in approvals]

    inbox = tab.get("/")
    reasons = tab.post("/bulk", {"verdict": "reject", "item": items}, follow=True)
    results = tab.post("/bulk", {"verdict": "approve", "item": items}, follow=True)

    assert marks(inbox) == ["2 attachments"]
    assert marks(reasons) == ["2 attachments"] * 2  # In the list, and in the question.
    assert "You approved 2 of 2" in words(results)
    assert marks(results) == ["2 attachments"]


def revise(shop, tab, old, new):
    first = shop.register_with(old, revisable=True)
    submit(tab, first, "request_changes", comment="Wrong photo.")
    return tab.get(path(shop.register_with(new, revises=first["id"])))


def test_a_revision_says_what_became_of_each_file(shop, tab):
    old = {"same": b"1", "gone": b"2", "edited": b"3", "before": b"4"}
    new = {"new": b"5", "edited": b"6", "after": b"4", "same": b"1"}

    page = revise(shop, tab, old, new).content.decode()

    changes = re.search(r'<ul class="file-changes.*?</ul>', page, re.DOTALL)[0]
    assert [words(each) for each in changes.split("</li>")[:-1]] == [
        "Added new",
        "Changed edited has the same name, but other content. See it in the last round",
        "Renamed before → after",
        "Removed gone See it in the last round",
    ]


def test_a_revision_says_that_the_files_are_the_same_or_all_gone(shop, tab):
    files = {"a": b"1", "b": b"2"}

    assert "attachments are the same" in words(
        revise(shop, tab, files, dict(reversed(files.items())))
    )
    assert "Removed a" in words(revise(shop, tab, files, {}))
