"""Insights in Chromium, with counts made by the running site's own workers."""

import textwrap

from playwright.sync_api import expect

from tests.support.api import Api
from tests.support.axe import violations_everywhere
from tests.support.waiting import until

POLICY = """
    from approvals.access import grants
    from approvals.lifecycle import policy_history
    from approvals.models import GrantKind, NamedPolicy
    from approvals.models.events import SYSTEM
    from approvals.policy.definition import Policy
    from tests.support import cast, rules
    policy = cast.policy(owners=["user:{owner}"], reasons=["fraud"], rules=[rules.small()])
    policy_history.save(NamedPolicy(name="of-{owner}"), Policy.parse(policy), "", SYSTEM)
    service = grants.add_service("for-{owner}", [(GrantKind.POLICY, "of-{owner}")])
    print(cast.api_of(service).token)
"""


def test_an_owner_goes_from_a_chart_to_its_approvals_without_javascript(site, desk, open_page):
    script = textwrap.dedent(POLICY).format(owner=desk.username)
    token = site.installation.run("shell", "--verbosity=0", "--command", script)
    service = Api(token.strip(), site.url)

    def register(amount):
        draft = {"data": {"amount": amount, "currency": "EUR"}}
        return service.register(draft=draft, editable=True)

    register(5), register(6)
    site.reviewer.vote(register(90), "reject", reason="fraud")
    site.reviewer.vote(register(90), draft={"data": {"amount": 45, "currency": "EUR"}})
    plain = open_page(java_script_enabled=False, viewport={"width": 390, "height": 800})
    desk.sign_in(plain)
    plain.get_by_role("link", name="Insights").click()
    until(lambda: "/data/amount" in plain.reload().text())

    assert plain.evaluate("document.documentElement.scrollWidth") == 390
    plain.locator("#deciders rect.by_rules").click()
    expect(plain.locator(".rows > li")).to_have_count(2)
    plain.get_by_role("link", name="Remove the filter Decided by rules").click()
    expect(plain.locator(".rows > li")).to_have_count(4)

    page = open_page(storage_state=plain.context.storage_state())
    page.goto("/insights")
    page.locator("#answers summary").click()
    assert violations_everywhere(page) == {}
    page.get_by_role("link", name="fraud").press("Enter")
    expect(page.locator(".rows > li")).to_have_count(1)
    assert violations_everywhere(page) == {}
