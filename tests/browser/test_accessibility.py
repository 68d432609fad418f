import pytest

from tests.support.axe import violations

DRAFT = {
    "text": "# Refund\n\n### Sum\n\n[Terms](https://example.com) `x`\u202e\n\n|a|b|\n|-|-|\n|1|2|",
    "data": {"amount": 120, "order": "1042", "lines": [{"sku": "KT-1"}]},
}
DIFF = {"text": "@@ -1 +1 @@\n-old\n+new", "format": "diff"}


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 1280), ("light", 390)])
def test_axe_finds_nothing_on_any_page(site, desk, open_page, scheme, width):
    page = open_page(color_scheme=scheme, viewport={"width": width, "height": 800})
    pending = desk.register(draft=DRAFT, context="*Why*", escalation=[("1h", "group:leads")])
    decided = desk.register(draft=DIFF, target=site.receiver.target)
    found = {}

    def check():
        found.update({(page.url, rule): nodes for rule, nodes in violations(page).items()})

    def visit(*urls):
        for url in urls:
            page.goto(url)
            check()

    visit("/accounts/login/", "/accounts/password/reset/", "/accounts/password/reset/key/1-x/")
    desk.sign_in(page, decided["url"])
    page.get_by_label("Comment").fill("Fine.")
    page.get_by_role("button", name="Approve").click()
    page.wait_for_url(f"{pending['url']}?*")
    page.get_by_role("button", name="Approve").click(trial=True)
    check()
    visit("/", "/?tab=escalated", f"{decided['url']}?tab=decided")
    visit("/accounts/password/change/", "/accounts/logout/", "/nothing")

    assert found == {}


@pytest.mark.sqlite
def test_axe_finds_a_fault_that_came_after_it_last_looked(page):
    page.goto("/accounts/login/")
    assert violations(page) == {}

    page.locator("main").evaluate("main => main.append(document.createElement('button'))")
    page.locator("h1").evaluate("heading => heading.style.color = '#ddd'")

    found = violations(page)
    assert found.keys() == {"button-name", "color-contrast"}
    assert found["button-name"] == ["<button></button>"]
