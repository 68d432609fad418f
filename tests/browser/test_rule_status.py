"""The panel of a policy's rules, in the admin."""

import json

from playwright.sync_api import expect

from tests.support import cast
from tests.support.api import Api
from tests.support.axe import violations_everywhere
from tests.support.rules import EMBARGO, draft, small

BUDGETS = [
    {"per": "1d", "sum": "/data/amount", "total": 200},
    {"per": "7d", "count": 2, "by": "/data/customer"},
]


def test_an_admin_resumes_a_paused_rule_by_keyboard(site, admin, page, tmp_path):
    name, file = f"refunds-of-{admin.username}", tmp_path / "policies.yaml"
    rules = [EMBARGO, small(budgets=BUDGETS, sample="100%", pause_after=1)]
    file.write_text(json.dumps({name: cast.policy(rules=rules)}))
    site.installation.run("loadpolicies", str(file))
    # A service of its own, since a grant would change the policy that `shop` gets by default.
    printed = site.installation.run("addservice", name, "--policy", name)
    service = Api(json.loads(printed)["token"], site.url)
    for customer in ("c-1", "c-2", "c-1"):
        approval = service.register(policy=name, draft=draft(customer=customer))
    site.reviewer.check(approval, False)

    admin.sign_in(page, "/admin/approvals/namedpolicy/")
    assert violations_everywhere(page) == {}
    page.locator(".messagelist").get_by_role("link", name=name).click()
    expect(page.get_by_text("164 left")).to_be_visible()
    assert violations_everywhere(page) == {}
    page.get_by_role("button", name="Resume small").press("Enter")
    page.get_by_role("button", name="Yes, go ahead").press("Enter")

    expect(page.get_by_text("Resumed the rule “small”.")).to_be_visible()
    expect(page.get_by_text("Disagreements so far: 0 of 1.")).to_be_visible()
