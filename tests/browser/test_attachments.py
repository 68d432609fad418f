import re

import pytest
from playwright.sync_api import expect

from tests.support import cast
from tests.support.axe import violations
from tests.support.files import pdf, photo

pytestmark = pytest.mark.sqlite

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
_IS_LOADED = "image => image.decode().then(() => image.naturalWidth)"


def register(desk, files, **fields):
    policy = cast.policy(f"user:{desk.username}", bulk_approve=True)
    return desk.site.shop.register_with(files, policy=policy, **fields)


def set_preview(desk, approval, change):
    """A preview is made too quickly to be caught under way, unless it is held back like this."""
    rows = f"Preview.objects.filter(file='{approval['attachments'][0]['id']}')"
    script = f"from approvals import clock; {rows}.update({change})"
    desk.site.installation.run("shell", "--command", script)


def scrolled(page):
    return page.locator("#zoom-view").evaluate("view => [view.scrollLeft, view.scrollTop]")


def wait_until_zoom_is_left(page):
    """Once closed, the zoom goes back in the history, which aborts a reload that is under way."""
    page.wait_for_function("() => history.state === null")


def test_zoom_works_by_keyboard_and_mouse_and_neither_decides_nor_loses_anything(desk, page):
    content = photo((2400, 1800))
    approval = register(desk, {"receipt.jpg": content, "invoice.pdf": pdf(2)}, draft="Refund it")
    register(desk, {"next.bin": b"\0\1"})
    desk.sign_in(page, approval["url"])
    zoom, opener = page.locator("#zoom"), page.get_by_role("link", name="receipt.jpg", exact=True)
    image = zoom.get_by_role("img")
    expect(page.locator(".picture")).to_have_count(3)
    page.locator("#comment").fill("Half a thought")
    page.evaluate("window.isTheSamePage = true")

    opener.press("Enter")
    assert image.evaluate(_IS_LOADED) == 2400
    assert violations(page) == {}
    whole = image.bounding_box()["width"]
    page.keyboard.press("+")
    page.keyboard.press("+")
    assert image.bounding_box()["width"] == pytest.approx(whole * 2.25, abs=3)
    left, top = scrolled(page)
    page.mouse.move(600, 400)
    page.mouse.down()
    page.mouse.move(500, 350)
    page.mouse.up()
    assert scrolled(page) == [left + 100, top + 50]
    page.keyboard.press("ArrowRight")
    expect(image).to_have_attribute("alt", "receipt.jpg")
    for key in ("0", "ArrowRight", "j", "j"):
        page.keyboard.press(key)
    expect(zoom.get_by_role("heading")).to_have_text("invoice.pdf, page 2 of 2")
    for key in ("a", "Enter", "r", "Enter", "u", "Escape"):
        page.keyboard.press(key)
    expect(opener).to_be_focused()
    wait_until_zoom_is_left(page)

    opener.click()
    with page.expect_download() as download:
        zoom.get_by_role("link", name="Download").click()
    assert download.value.path().read_bytes() == content
    page.go_back()
    expect(zoom).to_be_hidden()
    expect(page.locator("#comment")).to_have_value("Half a thought")
    assert page.evaluate("window.isTheSamePage")
    assert desk.site.shop.read(approval)["status"] == "pending"

    page.locator(".pick input").first.check()
    expect(page.locator("#selected")).to_have_text("1 selected, 1 with attachments")

    receipt = approval["attachments"][0]["id"]
    next(desk.site.installation.folder.rglob(f"{receipt}/original")).unlink()
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.locator("#refusal")).to_contain_text("Storage has lost 'receipt.jpg'")
    expect(page.locator("#lost-files")).to_contain_text("This cannot be approved")
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_disabled()
    expect(page.locator("#comment")).to_have_value("Half a thought")
    assert violations(page) == {}


def test_on_a_phone_a_preview_arrives_during_typing_and_a_tap_enlarges_it(
    desk, open_page, chromium
):
    page = open_page(**PHONE)
    approval = register(desk, {"r.jpg": photo((1500, 2000))}, draft="See ![The till](r.jpg)")
    desk.sign_in(page, approval["url"])
    expect(page.locator(".picture")).to_have_count(2)
    set_preview(desk, approval, "result=None")
    page.reload()
    expect(page.locator("#draft")).to_contain_text("The preview is being made.")
    assert violations(page) == {}
    page.locator("#comment").press_sequentially("Half a")

    set_preview(desk, approval, "due_at=clock.now()")

    placed = page.locator("#draft").get_by_role("img", name="The till")
    expect(placed).to_be_visible()
    page.keyboard.type(" thought")
    expect(page.locator("#comment")).to_have_value("Half a thought")
    placed.tap()
    image = page.locator("#zoom img")
    assert image.bounding_box()["width"] == 390
    image.tap()
    assert image.bounding_box()["width"] >= 2 * 390
    assert min(scrolled(page)) > 0
    page.get_by_role("button", name="Close").tap()
    expect(image).to_be_hidden()
    wait_until_zoom_is_left(page)

    page.route("**/pages/1", lambda request: request.fulfill(status=503))
    page.reload()
    expect(page.locator("#draft")).to_contain_text("This picture could not be loaded.")
    page.unroute("**/pages/1")
    assert placed.evaluate(_IS_LOADED) == 1500

    # Not `open_page`, since Chromium logs that the image's policy refuses its viewer's own styles.
    signed_in = page.context.storage_state()
    with chromium.new_context(java_script_enabled=False, storage_state=signed_in) as profile:
        without_scripts = profile.new_page()
        without_scripts.goto(approval["url"])
        with profile.expect_page() as opened:
            without_scripts.get_by_role("link", name="The till").click()
        expect(opened.value).to_have_url(re.compile("/pages/1$"))
        expect(opened.value.locator("img")).to_have_js_property("naturalWidth", 1500)


def test_a_very_long_picture_shows_its_start_and_scrolls_along_its_length(desk, open_page):
    page = open_page(**PHONE)
    files = {"tall.jpg": photo((600, 8000)), "broad.jpg": photo((8000, 900))}
    desk.sign_in(page, register(desk, files)["url"])
    tall, image = page.get_by_role("link", name="Only the top."), page.locator("#zoom img")
    expect(page.get_by_role("link", name="Only the left end.")).to_be_visible()
    expect(tall.locator("img")).to_have_css("object-fit", "cover")

    tall.tap()
    assert (image.bounding_box()["width"], scrolled(page)) == (390, [0, 0])
    page.touchscreen.tap(300, 400)
    expect(image).to_have_js_property("width", 2 * 390)
    assert scrolled(page)[0] == 0

    page.get_by_role("button", name="Next picture").tap()
    room = page.locator("#zoom-view").bounding_box()["height"]
    assert image.bounding_box()["height"] == pytest.approx(room, abs=2)
    assert scrolled(page) == [0, 0]
