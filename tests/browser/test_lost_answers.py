"""A vote is recorded, and the page that sent it never hears so."""

from playwright.sync_api import expect


def approve_with_an_edit(desk, page, answer=None):
    approval = desk.register(draft={"data": {"amount": 120}}, editable=True)
    desk.sign_in(page, approval["url"])
    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_label("amount").fill("90")
    page.locator("#comment").fill("Part of it")
    expect(page.locator("#changes")).to_contain_text("120 → 90")
    if answer:
        page.route(approval["url"], answer, times=1)
    page.get_by_role("button", name="Approve").click()


def lose(vote):
    vote.fetch()
    vote.abort()


def assert_confirmed(page):
    expect(page.locator("#draft")).to_contain_text("Final draft")
    page.wait_for_load_state()
    expect(page.locator("#actions")).to_contain_text("Your vote was recorded, with your edit.")
    expect(page.locator("#kept")).to_be_hidden()
    expect(page.locator("#comment")).to_have_value("")


def test_the_page_learns_by_itself_that_the_vote_arrived(desk, page):
    approve_with_an_edit(desk, page, lose)

    assert_confirmed(page)


def test_a_reload_confirms_it(desk, page):
    def lose_and_go_offline(vote):
        page.route("**/*", lambda request: request.abort())
        lose(vote)

    page.route("**/live*", lambda poll: poll.fulfill(status=204))
    approve_with_an_edit(desk, page, lose_and_go_offline)
    expect(page.get_by_role("alert")).to_contain_text("may not have been recorded")
    page.unroute("**/*")

    page.reload()

    assert_confirmed(page)


def test_back_after_a_vote_confirms_it(desk, page):
    approve_with_an_edit(desk, page)
    page.wait_for_url("**/?decided=*")

    page.go_back()

    assert_confirmed(page)


def test_an_edit_whose_vote_never_arrived_is_not_taken_for_sent(desk, page):
    approve_with_an_edit(desk, page, lambda vote: vote.abort())
    expect(page.get_by_role("alert")).to_contain_text("It is safe to try again")

    page.reload()

    expect(page.get_by_label("amount")).to_have_value("90")
    expect(page.locator("#comment")).to_have_value("Part of it")
