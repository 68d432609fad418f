import json

import pytest

from approvals import clock
from approvals.audit import evidence, sealer
from approvals.models import Approval
from tests.pages.reading import elements, path, signed_in, words


@pytest.fixture
def browser(reviewer_1):
    return signed_in(reviewer_1)


def links(page):
    return [link["href"] for link in elements(page, "a")]


def test_the_page_offers_the_same_evidence_as_the_api_as_a_named_file(
    browser, shop, reviewer, time_machine
):
    time_machine.move_to(clock.now(), tick=False)
    approval = reviewer.vote(shop.register(title="Rückerstattung")).json()
    address = f"{path(approval)}/evidence"
    assert address in links(browser.get(path(approval)))

    file = browser.get(address)

    assert file["Content-Disposition"] == f'attachment; filename="evidence-{approval["id"]}.json"'
    assert "no-store" in file["Cache-Control"]
    assert json.loads(file.content) == reviewer.get(address).json()
    assert len(json.loads(file.content)["events"]) == 3


@pytest.mark.parametrize(
    ("limit", "status", "said"), [("_MOST_BATCHES", 503, "not ready"), ("LARGEST", 413, "large")]
)
def test_evidence_past_a_limit_is_a_page_that_leads_back(
    browser, shop, monkeypatch, limit, status, said
):
    monkeypatch.setattr(evidence, limit, 0)
    approval = shop.register()

    page = browser.get(f"{path(approval)}/evidence")

    assert (page.status_code, said in words(page)) == (status, True)
    assert path(approval) in links(page)


def test_an_altered_approval_gives_a_page_that_says_so_and_no_file(browser, shop):
    approval = shop.register()
    sealer.catch_up()
    Approval.objects.update(title="Another title")

    page = browser.get(f"{path(approval)}/evidence")

    assert (page.status_code, page.has_header("Content-Disposition")) == (409, False)
    assert "Waypost cannot vouch for this record" in words(page)


def test_the_receipt_is_offered_once_the_approval_has_ended(browser, shop, reviewer):
    approval = shop.register()
    address = f"{path(approval)}/receipt"
    assert address not in links(browser.get(path(approval)))
    assert "There is no receipt This approval is still pending." in words(browser.get(address))

    reviewer.vote(approval)
    file = browser.get(address)

    assert address in links(browser.get(path(approval)))
    assert file["Content-Disposition"] == f'attachment; filename="receipt-{approval["id"]}.json"'
    signed = [each.json()["receipt"].rpartition(".")[0] for each in (file, shop.get(address))]
    assert signed[0] == signed[1]
