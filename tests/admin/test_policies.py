import json
import re
from datetime import UTC, datetime
from html import unescape

import pytest
from django.core.management import call_command
from django.utils.html import strip_tags

from approvals.models import Approval, GrantKind, NamedPolicy, Service
from approvals.policy.files import read_policy
from approvals.policy.summary import summarise
from tests.admin.staff import list_of, url_of
from tests.support import cast

TEXT = """\
# Agreed with finance.
stages:
  - reviewers: [group:support]
    escalation: [{after: 4h, to: [group:leads]}]
  - reviewers: [group:finance]
    quorum: 2
    when: {path: /data/amount, above: 1000}
deadline: 16h
calendar: {timezone: Europe/London, hours: 09:00-17:00, holidays: GB-ENG}
"""
# The day before Good Friday, at 15:00 in London.
THURSDAY = datetime(2030, 4, 18, 14, tzinfo=UTC)


@pytest.fixture
def default(db):
    return NamedPolicy.objects.get(name="default")


@pytest.fixture
def teams(db):
    for name in ("support-1", "leads-1", "finance-1", "finance-2"):
        cast.person(name, name[:-2], password=None)


def typed_in(page):
    return unescape(re.search(r'<textarea id="text".*?>\n(.*?)</textarea>', page.text, re.S)[1])


def words(page):
    return " ".join(unescape(strip_tags(page.text)).split())


def history(admin, policy):
    page = admin.get(url_of(policy, "history")).text.partition("change-history")[2]
    rows = re.findall(r"<td>(.*?)</td>\s*<td>(.*?)</td>", page, re.DOTALL)
    return [(who, unescape(what)) for who, what in rows]


def rules():
    return dict(NamedPolicy.objects.values_list("name", "rules"))


def test_a_new_policy_is_saved_as_typed_and_recorded(admin):
    page = admin.add(NamedPolicy, name=" Refunds ", text=TEXT.replace("\n", "\r\n"))

    saved = NamedPolicy.objects.get(name="refunds")
    assert (saved.rules["deadline"], saved.rules["stages"][1]["quorum"]) == (57_600, 2)
    assert typed_in(page) == TEXT
    assert history(admin, saved) == [("admin-1", f"Added:\n{TEXT}")]


def test_a_change_is_recorded_by_line_and_spares_what_is_waiting(admin, default, shop, reviewer):
    waiting = shop.register()
    page = admin.get(url_of(default))
    assert "Used by shop. 1 approval is waiting" in words(page)

    admin.submit(page, text=typed_in(page).replace("24h", "2h"))

    assert "-deadline: 24h\n+deadline: 2h" in history(admin, default)[0][1]
    approvals = [Approval.objects.get(pk=each["id"]) for each in (waiting, shop.register())]
    assert [each.policy.deadline.total_seconds() for each in approvals] == [86_400, 7_200]


def test_a_file_is_in_the_history_too_unless_it_changes_nothing(admin, default, tmp_path):
    file = tmp_path / "policies.yaml"
    for deadline in ("2h", "2h", "3h"):
        file.write_text(f"refunds:\n  stages: {{reviewers: group:a}}\n  deadline: {deadline}\n")
        call_command("loadpolicies", str(file))
    refunds = NamedPolicy.objects.get(name="refunds")
    admin.edit(refunds, text=TEXT)

    [(editor, _), changed, added] = history(admin, refunds)
    assert editor == "admin-1"
    assert changed[1].endswith("-deadline: 2h\n+deadline: 3h")
    assert added == ("waypost loadpolicies", "Added:\nstages: {reviewers: group:a}\ndeadline: 2h\n")
    assert history(admin, default) == []


def test_claim_for_is_written_in_the_editor_and_read_back_in_words(admin, default, named_policy):
    named_policy("default", cast.policy(claim_for=600))

    page = admin.get(url_of(default))

    assert "claim_for: 10m\n" in typed_in(page)
    assert "claim lasts 10 minutes unless renewed" in summarise(read_policy(typed_in(page)))


def test_valid_for_comes_from_a_file_and_survives_an_edit(admin, default, shop, tmp_path, capsys):
    file = tmp_path / "policies.json"
    file.write_text(json.dumps({"default": cast.policy(valid_for=172_800)}))
    call_command("loadpolicies", str(file))
    assert "An approval can be redeemed for 2 days." in capsys.readouterr().out
    NamedPolicy.objects.update(text="")

    page = admin.get(url_of(default))
    assert "valid_for: 2d" in typed_in(page)
    page = admin.submit(page, text=typed_in(page).replace("24h", "2h"))
    assert shop.register()["valid_for"] == 172_800

    admin.submit(page, text=typed_in(page).replace("valid_for: 2d", "Valid For: 90m"))
    assert "-valid_for: 2d\n+Valid For: 90m" in history(admin, default)[0][1]
    assert "can be redeemed for 1 hour 30 minutes." in words(admin.get(list_of(NamedPolicy)))


def test_a_slip_is_shown_on_its_line_and_the_typing_is_kept(admin, default):
    before, wrong = rules(), "\n" + TEXT.replace("quorum: 2", "quorum: </textarea><b>")

    page = admin.edit(default, text=wrong)

    assert "Line 7, quorum: Must be a whole number" in words(page)
    assert re.findall(r'<li( class="faulty")?></li>', page.text).index(' class="faulty"') == 6
    assert typed_in(page) == wrong
    assert "</textarea><b>" not in page.text
    assert rules() == before


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("", TEXT, "Give the policy a name"),
        ("DEFAULT", TEXT, "already a policy named"),
        ("a/b", TEXT, "is not a name"),
        ("new", "", "Expected one policy"),
        ("new", f"{TEXT}# \0", "Null characters"),
        ("new", TEXT + "#" * 50_000, "at most 50000"),
    ],
    ids=range(6),
)
def test_a_policy_that_cannot_be_added_keeps_its_text(admin, name, text, cause):
    before = rules()

    page = admin.add(NamedPolicy, name=name, text=text)

    assert cause in words(page)
    assert (typed_in(page), rules()) == (text, before)


def test_another_admins_change_is_replaced_only_on_purpose(admin, default):
    opened = admin.get(url_of(default))
    admin.edit(default, text=TEXT)
    mine = TEXT.replace("16h", "1h")

    refused = admin.submit(opened, text=mine)
    assert "-deadline: 16h +deadline: 1h" in words(refused)
    assert typed_in(admin.submit(refused, text=mine)) == mine
    assert rules()["default"]["deadline"] == 57_600

    theirs = re.search(r'name="replaces" value="(.*?)"', refused.text)[1]
    admin.submit(refused, text=mine, replaces=theirs)
    assert rules()["default"]["deadline"] == 3_600


def test_saving_twice_is_one_change(admin, default):
    opened, other_tab = admin.get(url_of(default)), admin.get(url_of(default))
    admin.submit(opened, text=TEXT)

    assert "Nothing had changed" in words(admin.submit(other_tab, text=TEXT))
    assert len(history(admin, default)) == 1


def test_the_preview_names_people_and_times_and_saves_nothing(admin, default, teams, time_machine):
    time_machine.move_to(THURSDAY, tick=False)
    admin.force_login(admin.person)
    before = rules()

    shown = words(admin.edit(default, text=TEXT, preview="1"))

    assert "At once Asks group:support support-1" in shown
    assert "Tue 23 Apr, 11:00 Also asks group:leads leads-1" in shown
    assert "Once stage 1 agrees Asks group:finance finance-1, finance-2" in shown
    assert "Wed 24 Apr 2030, 15:00 It expires" in shown
    assert "do not count Fri 19 Apr 2030 Good Friday Mon 22 Apr 2030 Easter Monday Times" in shown
    assert "Times are in Europe/London" in shown
    assert rules() == before


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ('{"data": {"amount": 1500}}', "Stage 2 2 must approve"),
        ("amount: 1000", "Stage 2 is skipped"),
        ('{"amount": "5"}', "not a number, and in doubt a stage applies"),
        ("Dear customer", "In the sample it is missing"),
        ('{"amount": 5', "closing } is missing"),
        ("amount: {{ order.total }}", "needs quotes"),
        ("amount: {[1]: 2}", "needs quotes"),
        ("amount: !!set {a}", "needs quotes"),
    ],
)
def test_a_sample_draft_tries_the_conditions(admin, default, teams, sample, expected):
    assert expected in words(admin.edit(default, text=TEXT, sample=sample, preview="1"))


def test_the_preview_says_when_nobody_could_satisfy_the_policy(admin, default, teams):
    shown = words(admin.edit(default, text=TEXT.replace("group:finance", "group:fin"), preview="1"))

    assert "The request would be refused." in shown
    assert "group:fin no such group" in shown


@pytest.mark.parametrize("role", ["operator", "auditor"])
def test_other_staff_read_a_policy_but_cannot_change_it(request, default, role):
    staff, before = request.getfixturevalue(role), rules()
    page = staff.get(url_of(default))

    assert "group:reviewers" in typed_in(page)
    assert 'value="Save"' not in page.text
    assert staff.post(url_of(default), {"text": TEXT}).status_code == 403
    assert rules() == before


def test_the_list_points_out_a_grant_of_a_missing_policy(admin, shop):
    Service.objects.get().grants.create(kind=GrantKind.POLICY, value="refunds")

    assert "refunds, which does not exist" in words(admin.get(list_of(NamedPolicy)))


def test_a_warning_is_shown_on_its_line_and_does_not_stop_the_save(admin, default):
    page = admin.edit(default, text=TEXT.replace("quorum: 2", "quorum:"))

    assert "Line 6: `quorum` has no value, so one person's approval is enough." in words(page)
    assert re.findall(r'<li( class="doubtful")?></li>', page.text).index(' class="doubtful"') == 5
    assert rules()["default"]["stages"][1]["quorum"] == 1


def test_the_preview_says_when_silence_would_not_approve(admin, default, teams):
    def shown(amount):
        text = f"{TEXT}on_deadline: approve"
        return words(admin.edit(default, text=text, sample=f"amount: {amount}", preview="1"))

    assert "It is approved automatically." in shown(5)
    assert "but only once it has reached stage 2" in shown(5000)


def test_a_new_policy_leads_to_its_grant(admin, service):
    page = admin.add(NamedPolicy, name="refunds", text=TEXT)

    assert "Grant it to: shop, a new service" in words(page)


@pytest.mark.parametrize("token", ["xoxb-unused", ""])
def test_the_editor_and_the_command_say_whether_drafts_reach_slack(
    admin, default, settings, tmp_path, capsys, token
):
    settings.WAYPOST_SLACK_BOT_TOKEN = token
    file = tmp_path / "policies.yaml"
    file.write_text("default: {stages: [reviewers: ['group:leads']], decide_in_slack: true}")

    call_command("loadpolicies", str(file))
    said, page = "".join(capsys.readouterr()), admin.get(url_of(default)).text

    assert "Its drafts are sent to Slack" in said
    assert ("Drafts are sent to Slack" in page) == bool(token)
    assert ["has no effect until" in each for each in (said, page)] == [not token] * 2


@pytest.mark.parametrize("value", ["true", "false", ""])
def test_decide_in_slack_is_stored_only_if_true_since_older_servers_refuse_it(
    admin, default, shop, value
):
    admin.edit(default, text=f"stages: [reviewers: [group:reviewers]]\ndecide_in_slack: {value}")
    shop.register()

    default.refresh_from_db()
    for stored in (default.rules, Approval.objects.get().rules):
        assert ("decide_in_slack" in str(stored)) == (value == "true")
        assert "bulk_approve" in str(stored)
