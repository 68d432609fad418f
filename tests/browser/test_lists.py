import pytest
from playwright.sync_api import expect

from tests.support.axe import violations_everywhere

FORM = {"properties": {"seats": {"type": "array", "items": {"type": "integer"}, "maxItems": 2}}}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("scripts", [True, False])
def test_entries_are_added_and_removed_and_survive_a_reload(site, desk, open_page, scripts):
    page = open_page(java_script_enabled=scripts)
    approval = desk.register(draft={"data": {"to": ["a", "b"]}}, editable=True, form=FORM)
    desk.sign_in(page, approval["url"])

    def box(name):
        return page.get_by_role("textbox", name=name, exact=True)

    press(page, "Edit")
    press(page, "Remove to / 1")
    expect(box("to / 1")).to_have_value("b")
    for label, typed in (("to / 2", "c"), ("to / 3", "d"), ("Seats / 2", "7")):
        press(page, f"Add to {label.split()[0]}")
        expect(box(label)).to_be_focused()
        box(label).fill(typed)
    expect(page.get_by_role("button", name="Add to Seats")).to_be_disabled()
    if scripts:
        page.reload()
        expect(box("to / 3")).to_have_value("d")
        assert violations_everywhere(page) == {}
    press(page, "Approve")
    page.wait_for_url("**/?decided=*")

    decision = site.shop.read(approval)["decision"]
    assert (decision["draft"]["data"], decision["answers"]) == ({"to": [*"bcd"]}, {"seats": [7]})


def test_a_double_click_removes_one_entry(desk, page):
    desk.sign_in(page, desk.register(draft={"data": {"to": [*"abc"]}}, editable=True)["url"])
    press(page, "Edit")

    page.get_by_role("button", name="Remove to / 1").dblclick()

    expect(page.get_by_role("textbox", name="to / 1")).to_have_value("b")
