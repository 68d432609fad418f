import re

import pytest

from approvals.access import people
from approvals.models import Approval, Event
from tests.operations.operating import Operator, counting_queries, doctor
from tests.support import cast
from waypost.operations.diagnosis import CAUSES

SHORT = "too_few_reviewers"


@pytest.fixture
def strand(work, shop, reviewer_1):
    def strand(count=1, **fields):
        people.reactivate(reviewer_1)
        approvals = [shop.register(**fields) for _ in range(count)]
        people.deactivate(reviewer_1)
        return approvals

    return strand


def test_doctor_passes_on_a_new_installation(db):
    assert doctor() == ("Nothing is stuck.\n", 0)


def test_every_cause_links_to_its_own_entry_in_the_runbook(operator, strand):
    strand()
    causes, _, _ = operator.get("/admin/runbook/").text.partition('<h2 id="alerts">')
    entries = re.findall(r'<h3 id="([^"]+)">', causes)

    assert sorted(entries) == sorted(cause.anchor for cause in CAUSES.values())
    assert '/admin/runbook/#too-few-people-can-vote"' in operator.get("/admin/stuck/").text


def test_a_service_s_text_stays_text_on_the_page_and_the_terminal(operator, strand):
    strand(title="<b>Pay</b> \u202eup \x1b[2J")

    for page in (operator.get("/admin/stuck/"), operator.opens(SHORT, "Add reviewers")):
        assert "&lt;b&gt;Pay" in page.text
        assert not re.search("<b>|\u202e|\x1b", page.text)
    assert "<b>Pay</b> ⟦U+202E⟧up ⟦U+001B⟧[2J" in doctor()[0]


def test_an_auditor_reads_the_panel_and_can_press_nothing(operator, strand):
    strand()
    auditor, page = Operator("auditor-1", "auditor"), operator.opens(SHORT, "Cancel the approval")

    assert list(auditor.sees()) == [SHORT]
    assert 'name="fix"' not in auditor.get("/admin/stuck/").text
    assert auditor.confirms(page, form_author="").status_code == 403
    assert Approval.objects.get().is_pending


def test_a_fix_needs_a_reason(operator, strand):
    strand()

    page = operator.confirms(operator.opens(SHORT, "Cancel the approval"), reason=" \r\n")

    assert (page.status_code, "Say why" in page.text) == (400, True)
    assert Approval.objects.get().is_pending


def test_a_fix_reaches_only_what_was_shown_and_is_still_stuck(operator, shop, strand):
    cast.person("lead-1")
    mended, shown = strand(2)
    page = operator.opens(SHORT, "Cancel the approval", all="policy default")
    operator.confirms(operator.opens(SHORT, "Add reviewers", row=mended["id"]), to="lead-1")
    [later] = strand()

    assert "Left 1 alone: no longer listed" in operator.confirms(page).text

    statuses = [shop.read(each)["status"] for each in (mended, shown, later)]
    assert statuses == ["pending", "cancelled", "pending"]


def test_a_whole_group_is_mended_although_only_some_of_it_is_shown(operator, strand):
    strand(25)
    assert "Also the 5 not shown" in operator.reads(SHORT)

    operator.confirms(operator.opens(SHORT, "Cancel the approval", all="policy default"))

    assert operator.sees() == {}


def test_an_unticked_row_is_left_out_of_the_whole_group(operator, strand):
    strand(25)
    spared, *ticked = re.findall(r'name="row" value="(\w+)"', operator.get("/admin/stuck/").text)

    page = operator.opens(SHORT, "Cancel the approval", row=ticked, all="policy default")
    operator.confirms(page)

    assert operator.sees() == {SHORT: [spared]}


def test_select_none_unticks_every_row_and_can_be_taken_back(operator, strand):
    strand(2)
    page, ticks = operator.get("/admin/stuck/"), []
    for link in ("Select none", "Select all shown"):
        page = operator.get(
            "/admin/stuck/" + re.search(f'href="([^"#]+)[^"]*">{link}', page.text)[1]
        )
        ticks.append(len(re.findall(r'name="row"[^>]* checked', page.text)))

    assert ticks == [0, 2]


@pytest.mark.parametrize("query", ["", "cause=x&fix=extend", f"cause={SHORT}&fix=extend"])
def test_a_fix_that_does_not_fit_its_cause_does_not_exist(operator, strand, query):
    [approval] = strand()
    before = Event.objects.count()

    answer = operator.post(f"/admin/stuck/mend/?{query}", {"chosen": approval["id"], "reason": "x"})

    assert (answer.status_code, Event.objects.count()) == (404, before)


def test_the_panel_s_queries_do_not_grow_with_what_it_lists(operator, strand):
    counts = []
    for hours in range(1, 4):
        strand(3, policy=cast.policy(deadline=f"{hours}h"))
        with counting_queries() as queries:
            operator.get("/admin/stuck/")
        counts.append(len(queries))

    assert len(set(counts)) == 1
