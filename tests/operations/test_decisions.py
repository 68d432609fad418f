"""The data set, from the command and as a download."""

import csv
import io
import json
import os
import tracemalloc
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import UUID

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from approvals import clock, jsontext
from approvals.lifecycle import spot_checks
from approvals.lifecycle.registration import register
from approvals.models import Approval, Event
from benchmarks import history
from benchmarks.parking import park_copies
from tests.pages.reading import signed_in, words
from tests.pages.test_list_costs import work_of
from tests.support import cast
from tests.support.rules import draft, small
from waypost.operations import decisions

URL = "/insights/decisions"


def exported(*options):
    out = io.StringIO(newline="")
    call_command("exportdecisions", *options, stdout=out)
    return out.getvalue()


def records(*options):
    return [json.loads(line) for line in exported("--format=jsonl", *options).split("\n")[:-1]]


def rows(*options):
    return list(csv.DictReader(io.StringIO(exported("--format=csv", *options), newline="")))


def ids(*options):
    return [record["approval_id"] for record in records(*options)]


def downloaded(person, **query):
    response = signed_in(person).get(reverse("insights-decisions"), {"format": "jsonl", **query})
    return [json.loads(line)["approval_id"] for line in response.getvalue().splitlines()]


def test_a_record_has_what_was_asked_and_what_became_of_it(refunds, reviewer, time_machine):
    time_machine.move_to(clock.now(), tick=False)
    form = {"type": "object", "properties": {"ticket": {"type": "string"}}}
    approval = refunds.register(90, title="Refund", context="Broken", editable=True, form=form)
    refunds.register()
    time_machine.shift(timedelta(seconds=61.5))
    shown = reviewer.vote(
        approval, draft=draft(45), comment="Half", answers={"ticket": "T1"}
    ).json()

    assert records() == [
        {
            "approval_id": approval["id"],
            "service": "shop",
            "policy": "refunds",
            "title": "Refund",
            "context": "Broken",
            "draft": approval["draft"],
            "final_draft": {**approval["draft"], **draft(45)},
            "edited": True,
            "outcome": "approved",
            "reason": None,
            "comment": "Half",
            "answers": {"ticket": "T1"},
            "rule": None,
            "check": None,
            "decided_by": shown["decision"]["decided_by"],
            "seconds": 61.5,
        }
    ]
    [row] = rows()
    assert list(row) == list(records()[0])
    assert json.loads(row["final_draft"])["data"]["amount"] == 45
    cells = [row[name] for name in ("edited", "reason", "check", "decided_by", "seconds")]
    assert cells == ["true", "", "", "reviewer-1", "61.5"]


def test_every_kind_of_ending_is_there_in_order_of_decision(
    refunds, shop, reviewer, drain, time_machine
):
    refunds.save(small(), reasons=["fraud"])
    refunds.register(50, deadline="1h")
    cancelled, rejected = shop.register(draft=None, policy=cast.policy()), refunds.register(50)
    for ending in (
        lambda: reviewer.vote(rejected, "reject", reason="fraud"),
        lambda: shop.cancel(cancelled),
        refunds.register,
        drain,
    ):
        time_machine.move_to(clock.now() + timedelta(minutes=20))
        ending()

    assert [[row[n] for n in ("outcome", "reason", "rule", "decided_by")] for row in rows()] == [
        ["rejected", "fraud", "", "reviewer-1"],
        ["cancelled", "", "", "shop"],
        ["approved", "", "small", "refunds"],
        ["expired", "", "", "refunds"],
    ]
    assert [records()[1][name] for name in ("policy", "draft", "final_draft")] == [None] * 3


def test_a_spot_check_is_given_as_it_stands_now(refunds, reviewer_1, time_machine):
    refunds.save(small(sample="100%"))
    spot_checks.answer(reviewer_1, UUID(refunds.register()["id"]), {"agree": False})
    refunds.register()

    assert [each["check"] for each in records()] == [{"status": "disagreed"}, {"status": "waiting"}]
    time_machine.move_to(clock.now() + timedelta(days=8))
    assert [row["check"] for row in rows()] == ["disagreed", "lapsed"]


def test_numbers_keep_their_spelling(refunds, service):
    refunds.save(small())
    data = jsontext.loads('{"amount":12.50,"currency":"EUR","id":1e400}')
    register(service, {"key": "k", "title": "t", "policy": "refunds", "draft": {"data": data}})

    assert exported("--format=jsonl").count(jsontext.dumps(data)) == 2
    assert jsontext.dumps(data) in rows()[0]["final_draft"]


def test_an_old_decision_that_left_out_its_draft_is_whole_here(shop, reviewer):
    decision = reviewer.vote(approval := shop.register()).json()["decision"]
    del decision["rule"], decision["reason"]
    decision |= {"draft": None, "draft_omitted": True}
    Approval.objects.update(decision_text=jsontext.dumps(decision))

    [record] = records()

    assert (record["final_draft"], record["rule"], record["reason"]) == (
        approval["draft"],
        None,
        None,
    )


def test_no_cell_is_a_formula(shop, reviewer):
    reviewer.vote(shop.register(title="=1+1", context="@SUM(A1)\r\nmore"), comment="-2+3")

    [row] = rows()

    assert [row["title"], row["context"], row["comment"]] == ["'=1+1", "'@SUM(A1)\r\nmore", "'-2+3"]
    assert records()[0]["title"] == "=1+1"


def test_the_period_is_that_of_the_decision(refunds, shop, time_machine):
    time_machine.move_to(datetime(2031, 1, 1, 12, tzinfo=UTC), tick=False)
    ended = [refunds.register(deadline="9d")["id"] for _ in range(3)]
    for id in ended:
        time_machine.shift(timedelta(days=1))
        shop.cancel({"id": id})

    assert ids("--since=3 Jan 2031") == ended[1:]
    assert ids("--until=2031-01-03") == ended[:2]
    assert ids("--since=2031-01-03T12:00:00Z", "--until=2031-01-04T12:00:00Z") == ended[1:2]
    assert ids("--since=1h") == ended[2:]
    assert ids("--until=2031-01-01") == []


def test_a_policy_is_chosen_however_its_name_is_typed(refunds, shop):
    shop.cancel(approval := refunds.register())
    shop.cancel(shop.register(policy=cast.policy()))

    assert ids("--policy= Refunds ") == [approval["id"]]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--policy=refund"], "--policy: There is no policy 'refund'. Did you mean 'refunds'"),
        (["--policy=a/b"], "--policy: 'a/b' is not a name"),
        (["--since=01/02/2031"], "--since: This could mean two days"),
        (["--since=2031-02-01", "--until=2031-01-01"], "--until: Must be later than the start"),
    ],
)
def test_a_wrong_option_is_named(refunds, options, said):
    with pytest.raises(CommandError, match=said):
        records(*options)


def test_windows_lose_and_repeat_nothing_when_times_tie(refunds, monkeypatch, time_machine):
    monkeypatch.setattr("approvals.batches._WINDOW", 2)
    refunds.save(small())
    expected = []
    for count in (1, 5, 2, 1):
        time_machine.move_to(clock.now() + timedelta(seconds=1), tick=False)
        expected += sorted(refunds.register()["id"] for _ in range(count))

    assert ids() == expected


def test_what_is_pruned_or_decided_meanwhile_is_left_out(refunds, time_machine):
    refunds.save(small())
    kept = []
    for _ in range(3):
        kept.append(refunds.register(data={"note": "x" * 400_000})["id"])
        time_machine.move_to(clock.now() + timedelta(seconds=1))
    selection = decisions.Selection({})
    assert selection.is_valid()
    batches = selection.batches()

    first, pruned = next(batches), kept.pop(1)
    for gone in (Event.objects.filter(approval=pruned), Approval.objects.filter(pk=pruned)):
        gone.delete()
    refunds.register()

    assert [record["approval_id"] for batch in (first, *batches) for record in batch] == kept


def test_large_drafts_are_neither_parsed_nor_held_together(refunds):
    refunds.save(small())
    original = refunds.register(data={"lines": [[]] * 300_000})
    park_copies(original["id"], 20, 1)

    tracemalloc.start()
    try:
        with Path(os.devnull).open("w") as nowhere:
            call_command("exportdecisions", "--format=jsonl", stdout=nowhere)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert 2e6 < peak < 15e6


@pytest.mark.parametrize("options", [[], ["--policy=refunds"], ["--since=60d"]])
def test_the_databases_work_grows_as_the_decisions_do(db, monkeypatch, options):
    monkeypatch.setattr("approvals.batches._WINDOW", 20)
    history.add_decided(400)
    few = work_of(lambda: records(*options))
    history.add_decided(1200)

    assert work_of(lambda: records(*options)) < 5 * few
    assert len(set(ids(*options))) == 1600


@pytest.fixture
def three(refunds, shop, service, named_policy):
    """An ended approval of each of three policies, of which `owner-1` owns the first two."""
    refunds.save(owners=["group:leads"])
    named_policy("default", cast.policy(owners=["user:owner-1"]))
    named_policy("payouts", cast.policy())
    for name in ("default", "payouts"):
        service.grants.create(kind="policy", value=name)
    made = [shop.register(policy=name) for name in ("refunds", "default", "payouts")]
    return [shop.cancel(each).json()["id"] for each in made]


def test_an_owner_downloads_their_own_policies_and_a_role_all(three):
    owner, auditor = cast.person("owner-1", "leads"), cast.person("auditor-1", role="auditor")

    assert downloaded(owner, policy="", since="", until="") == three[:2]
    assert downloaded(owner, policy="Default") == three[1:2]
    assert downloaded(auditor) == three
    assert downloaded(auditor, policy="payouts") == three[2:]


def test_an_owner_cannot_tell_anothers_policy_from_an_unknown_one(three):
    tab = signed_in(cast.person("owner-1", "leads"))

    for name in ("payouts", "payout"):
        page = tab.get(URL, {"format": "csv", "policy": name})
        assert page.status_code == 400
        assert f"You own no policy '{name}'." in words(page)
        assert words(page).count("payout") == 1


def test_a_reviewer_downloads_nothing(three, reviewer_1, client):
    assert signed_in(reviewer_1).get(URL, {"format": "csv"}).status_code == 403
    assert client.get(URL, {"format": "csv"}).url.startswith("/accounts/login/")


def test_a_download_is_streamed_and_named_for_what_it_holds(three):
    tab = signed_in(cast.person("owner-1", "leads"))
    query = {"format": "CSV", "policy": "refunds", "since": "2020-01-01", "until": "2040-12-31"}

    response = tab.get(URL, query)

    name = "decisions-refunds-2020-01-01-to-2040-12-31.csv"
    assert response["Content-Disposition"] == f'attachment; filename="{name}"'
    assert response.streaming
    assert response.getvalue().decode() == "\ufeff" + exported("--format=csv", "--policy=refunds")


@pytest.mark.parametrize(
    ("query", "said"),
    [({}, "format: Must be jsonl or csv."), ({"format": "csv", "since": "soon"}, "since: Must be")],
)
def test_a_wrong_address_says_what_is_wrong(three, query, said):
    page = signed_in(cast.person("owner-1", "leads")).get(URL, query)

    assert (page.status_code, said in words(page)) == (400, True)


def test_a_record_lists_the_files_of_an_approval_that_has_any(shop, reviewer):
    file = shop.upload()
    reviewer.vote(shop.register(attachments=[file["id"]]))

    assert [record["attachments"] for record in records()] == [[file]]
    assert len(rows()) == 1
