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
    # A poll or a preview would tell the page of the vote, and it would reload itself first.
    def lose_previews(route):
        return route.abort() if route.request.method == "POST" else route.fallback()

    def lose_with_what_follows(vote):
        page.route(vote.request.url, lose_previews)
        lose(vote)

    page.route("**/live*", lambda poll: poll.fulfill(status=204))
    approve_with_an_edit(desk, page, lose_with_what_follows)
    expect(page.get_by_role("alert")).to_contain_text("may not have been recorded")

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


def test_an_unsent_edit_does_not_pass_for_what_someone_else_approved(site, desk, page):
    approval = desk.register("user:lead-1", draft={"data": {"amount": 120}}, editable=True)
    desk.sign_in(page, approval["url"])
    page.get_by_role("button", name="Edit", exact=True).click()
    page.get_by_label("amount").fill("90")
    page.get_by_label("Say something without voting").fill("Too much")
    expect(page.locator("#changes")).to_contain_text("120 → 90")
    # A preview follows a refusal, and would replace it if it came after the end.
    with page.expect_response(lambda answer: "show=changes" in (answer.request.post_data or "")):
        page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Add it or clear it, then decide")).to_be_visible()
    warning = page.get_by_text("This page still shows what you typed")
    expect(warning).to_be_hidden()

    site.lead.vote(approval)

    expect(warning).to_be_visible()
    expect(page.locator("#actions").get_by_text("Approved by lead-1")).to_be_visible()
    expect(page.get_by_text("Add it or clear it, then decide")).to_be_hidden()
    expect(page.locator("#handing")).to_be_hidden()
    page.get_by_role("link", name="Show it without your typing").click()
    expect(page.locator("#kept")).to_contain_text("amount: 90")
    expect(page.locator("#draft")).to_contain_text("120")
    expect(warning).to_be_hidden()
