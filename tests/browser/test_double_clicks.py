"""Real double clicks and reloads on the forms that show a secret."""

from playwright.sync_api import expect

from tests.support.api import Api
from tests.support.axe import violations_everywhere


def double_click(page, name):
    """The second click comes while the first request is under way, and replaces it."""
    box = page.get_by_role("button", name=name, exact=True)
    box.scroll_into_view_if_needed()
    place = box.bounding_box()
    page.mouse.dblclick(place["x"] + 5, place["y"] + 5, delay=15)


def secrets(page):
    expect(page.get_by_text("cannot be shown later")).to_be_visible()
    return page.locator(".secret:not(.command)").all_inner_texts()


def test_a_double_click_and_a_reload_make_one_secret_and_show_it(site, admin, page):
    name = f"for-{admin.username}"
    admin.sign_in(page, "/admin/approvals/service/add/")
    page.get_by_label("Name").fill(name)

    double_click(page, "Save")
    token, _ = added = secrets(page)
    page.reload()
    assert secrets(page) == added
    assert Api(token, site.url).get("/approvals").status_code == 200
    assert violations_everywhere(page) == {}

    page.get_by_role("link", name=f"Continue to {name}").click()
    double_click(page, "Issue a token")
    [second] = secrets(page)
    page.get_by_role("link", name=f"Continue to {name}").click()
    page.get_by_role("button", name="Rotate the webhook secret").click()
    double_click(page, "Yes, go ahead")
    assert secrets(page)[0].startswith("whsec_")

    page.get_by_role("link", name=f"Continue to {name}").click()
    rows = page.get_by_role("region", name="Tokens").get_by_role("listitem")
    expect(rows).to_contain_text([second[-4:], token[-4:]])
    expect(rows).to_have_count(2)
    assert violations_everywhere(page) == {}
    rows.last.get_by_role("button", name="Revoke").click()
    double_click(page, "Yes, go ahead")
    expect(page.get_by_text("Revoked 1 token.")).to_be_visible()
    expect(rows).to_have_count(1)
    # Back passes the question, which answered a form, without the browser's error page.
    page.go_back()
    expect(page.get_by_role("heading", name="Tokens", exact=True)).to_be_visible()
    page.go_forward()
    page.get_by_role("link", name="History").click()
    expect(page.get_by_text("Rotated the webhook secret.")).to_have_count(1)

    # The buttons of actions come before Save, and Enter must press none of them.
    page.go_back()
    page.get_by_label("Rate").fill("60")
    page.keyboard.press("Enter")
    expect(page.get_by_text("was changed successfully")).to_be_visible()
