import json
import re
import shlex

import pytest
from django.contrib.admin.models import LogEntry

from approvals import first_run
from approvals.first_run import sample_command
from approvals.models import Approval, NamedPolicy, Service
from tests.pages.reading import signed_in, words
from tests.support import cast
from tests.support.rules import small

GUIDE = "/admin/start/"


@pytest.fixture
def browser(db):
    return signed_in(cast.person("admin-1", role="admin"))


def reminder(browser, url="/"):
    _, found, rest = words(browser.get(url)).partition("Next step: ")
    return rest.partition(".")[0] if found else None


def test_each_page_names_the_next_step_until_the_first_vote(browser):
    assert reminder(browser) == reminder(browser, "/admin/") == "add the people who decide"

    reviewer = cast.person("reviewer-1", "reviewers")
    assert reminder(browser) == "add a service"

    Service.objects.create(name="shop")
    assert reminder(browser) == "send a request"

    opened = browser.post(GUIDE)
    approval = Approval.objects.get()
    assert opened.url == approval.get_absolute_url()
    assert "`admin-1` sent it" in approval.context
    assert LogEntry.objects.get().change_message == "Sent a sample request."
    assert reminder(browser) == "decide it"

    signed_in(reviewer).post(opened.url, {"action": "approve", "draft_hash": approval.draft_hash})
    assert reminder(browser) is None
    assert "Waypost is working" in words(browser.get(GUIDE))

    browser.post(GUIDE)
    assert Approval.objects.count() == 1


def test_a_rules_decision_ends_the_guide_too(refunds):
    refunds.save(small())
    assert not first_run.is_over()

    refunds.register()

    assert first_run.is_over()


def test_a_group_that_no_policy_asks_leaves_the_policy_to_check(browser):
    cast.person("finance-1", "finance")
    Service.objects.create(name="shop")

    page = words(browser.get(GUIDE))

    assert reminder(browser) == "check the policy"
    assert "That reaches nobody yet." in page
    assert "shop cannot ask yet. Nobody could vote in time." in page
    assert "No sample was sent" in words(browser.post(GUIDE, follow=True))
    assert not Approval.objects.exists()


def link(browser, text):
    [address] = re.findall(f'href="([^"]+)">{text}<', browser.get(GUIDE).text)
    return address


def test_a_service_is_offered_the_policy_that_the_admin_wrote(browser):
    cast.person("finance-1", "finance")
    assert "?" not in link(browser, "Add a service")
    policy = {"name": "refunds", "text": "stages: [{reviewers: [group:finance]}]"}
    browser.post("/admin/approvals/namedpolicy/add/", policy)
    assert NamedPolicy.objects.filter(name="refunds").exists()
    Service.objects.create(name="shop")

    for way_on in ("Add a service", "Grant refunds to shop"):
        assert "The policy refunds is filled in" in words(browser.get(link(browser, way_on)))


def test_the_last_step_says_who_can_decide(browser):
    reviewer = cast.person("reviewer-1", "reviewers")
    Service.objects.create(name="shop")
    browser.post(GUIDE)

    page = words(browser.get(GUIDE))
    assert "the policy does not ask you" in page
    assert "reviewer-1 has never signed in" in page

    other_admin = signed_in(cast.person("admin-2", "reviewers", role="admin"))
    assert "It waits in your inbox" in words(other_admin.get(GUIDE))

    reviewer.groups.get().members.clear()
    assert "Nobody can vote on it now" in words(browser.get(GUIDE))


def test_sending_twice_makes_one_request_and_a_paused_service_says_why_not(browser):
    cast.person("reviewer-1", "reviewers")
    Service.objects.create(name="shop", is_paused=True)
    assert "paused" in words(browser.post(GUIDE, follow=True))

    Service.objects.update(is_paused=False)

    assert browser.post(GUIDE).url == browser.post(GUIDE).url
    assert Approval.objects.count() == 1


@pytest.mark.parametrize("role", ["operator", "auditor", ""])
def test_only_an_admin_is_reminded(db, role):
    assert reminder(signed_in(cast.person("staff-1", role=role))) is None


def test_the_command_as_a_shell_reads_it_registers_an_approval(shop, reviewer_1, client):
    _, url, _, header, _, body = shlex.split(sample_command(shop.token).replace("\\\n", ""))

    answer = client.post(
        url, body, "application/x-www-form-urlencoded", headers=dict([header.split(": ")])
    )

    assert answer.status_code == 201
    assert answer.json()["title"] == json.loads(body)["title"]
