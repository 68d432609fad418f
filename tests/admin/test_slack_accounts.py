import re
from html import unescape

from approvals.access import slack_links
from approvals.models import SlackAccount
from tests.admin.staff import history, list_of, url_of
from tests.pages.reading import words
from tests.support import cast
from waypost.demo.fake_slack import Error


def test_an_installation_without_slack_shows_none_of_it(admin, reviewer_1):
    for url in ("/admin/", list_of(reviewer_1), url_of(reviewer_1)):
        assert "slack" not in admin.get(url).text.lower(), url


def test_the_list_says_who_is_linked_and_why_others_are_not(slack, operator, shop, reviewer_1):
    assert "Slack accounts" in operator.get("/admin/").text
    user, stranger = slack.account_of(reviewer_1), cast.person("reviewer-2", "reviewers")
    shop.register()
    slack.catch_up()

    why = "No Slack account has this person's email address. Last checked"
    rows = operator.get(list_of(SlackAccount)).text.split("<tbody>")[1].split("</tr>")
    linked, unknown = (" ".join(unescape(re.sub("<.*?>", " ", row)).split()) for row in rows[:2])
    assert f"reviewer-1@example.com Linked to {user.id}" in linked
    assert f"reviewer-2@example.com Not linked {why}" in unknown
    assert f"Not linked. {why}" in words(operator.get(url_of(stranger)))
    unlinked = operator.get(list_of(SlackAccount), {"user_id__isempty": "1"})
    assert [each.person for each in unlinked.context["cl"].result_list] == [stranger]


def test_an_operator_sees_whose_messages_fail_and_retries_them(slack, operator, shop, reviewer_1):
    user = slack.account_of(reviewer_1)
    slack.faults["chat.postMessage"] = Error("token_revoked")
    shop.register()
    slack.catch_up()
    failing = operator.get(list_of(SlackAccount), {"failing_since__isempty": "0"})
    assert "token_revoked" in failing.text
    slack.faults.clear()

    operator.confirm("retry", SlackAccount.objects.get(), reason="A new token.")
    slack.catch_up()

    assert len(slack.direct_messages(user)) == 1
    assert SlackAccount.objects.get().failing_since is None


def test_only_an_admin_unlinks_an_account_even_after_slack_is_off(admin, operator, reviewer_1):
    slack_links.link("U0123ABCD", reviewer_1.email)
    assert "Slack accounts" in admin.get("/admin/").text
    for staff in (admin, operator):
        page = words(staff.get(url_of(reviewer_1)))
        assert "Linked to U0123ABCD" in page
        assert ("Unlink Slack account" in page) == (staff is admin)

    operator.act("unlink_slack_account", reviewer_1, confirmed="yes")
    question = admin.act("unlink_slack_account", reviewer_1)
    assert slack_links.person_of("U0123ABCD") == reviewer_1
    admin.submit(question)

    assert slack_links.person_of("U0123ABCD") is None
    assert history(reviewer_1) == [("admin-1", "Unlinked their Slack account.")]
    assert "Unlink Slack account" not in admin.get(url_of(reviewer_1)).text
    audit = words(admin.get("/admin/audit/"))
    assert "admin-1 unlinked the Slack account U0123ABCD of reviewer-1" in audit
