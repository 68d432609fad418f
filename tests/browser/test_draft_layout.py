from approvals.pages.rendering.fields import MOST_FIELDS

BROKEN_NUMBERS = """box => {
  const text = box.firstChild, range = new Range();
  return [...text.data.slice(0, 2000).matchAll(/[-.0-9]+/g)].filter(({0: number, index}) => {
    range.setStart(text, index);
    range.setEnd(text, index + number.length);
    return [...range.getClientRects()].filter(part => part.width > 0).length > 1;
  }).length;
}"""


def test_huge_json_scrolls_in_its_box_and_wraps_between_numbers(open_page, desk):
    approval = desk.register(draft={"data": [-1234567.25 - n for n in range(MOST_FIELDS + 1)]})
    page = open_page(viewport={"width": 390, "height": 800})
    desk.sign_in(page, f"/approvals/{approval['id']}")

    box = page.locator(".draft-data pre")
    assert box.evaluate(BROKEN_NUMBERS) == 0
    assert box.evaluate("box => box.clientHeight < innerHeight && box.tabIndex === 0")
    assert box.evaluate("box => (box.scrollTop = 500, box.scrollTop)") == 500
