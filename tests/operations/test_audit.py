import csv
import io
import json
import os
import pty
import subprocess

import pytest
from django.core.management import CommandError, call_command

from approvals.lifecycle import pauses
from approvals.models import Event, RuleState
from runs.engine import mending
from tests.admin.staff import Staff
from tests.support import cast
from tests.support.rules import small
from waypost.flow import Flow, Signal
from waypost.operations.audit import exporting, page
from waypost.operations.audit.searching import Search


@pytest.fixture
def auditor(work):
    return Staff("auditor-1", "auditor")


@pytest.fixture
def history(work, auditor, shop, reviewer, time_machine):
    """One approval registered on 7 January and rejected on the 8th, and one on the 9th."""
    Event.objects.all().delete()
    first = shop.register(key="Order 1", run="exec-1", deadline="9d")
    time_machine.shift(24 * 3600)
    reviewer.vote(first, "reject", comment="Wrong order.")
    time_machine.shift(24 * 3600)
    shop.register(key="order-2")
    return first


def export(*options):
    out = io.StringIO()
    call_command("exportaudit", *options, stdout=out)
    return out.getvalue()


def found(auditor, **search):
    rows = auditor.get("/admin/audit/", search).context["rows"]
    return [row.event.type.removeprefix("approval.") for row in rows]


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ({"about": " Order 1 "}, ["decided", "voted", "registered"]),
        ({"about": "exec-1", "type": "approval.voted"}, ["voted"]),
        ({"who": " Reviewer-1@Example.com"}, ["decided", "voted"]),
        ({"who": "SHOP"}, ["registered"] * 2),
        ({"who": "reviewer"}, []),
        ({"who": "%"}, []),
        ({"since": "8 Jan 2030", "until": "2030/1/8"}, ["decided", "voted"]),
        ({"until": "2030-01-08t10:00:00+01:00"}, ["registered"]),
        ({"until": "2030-01-08 09:00:00"}, ["registered"]),
        ({"about": "“ORDER  1”"}, ["decided", "voted", "registered"]),
        ({"since": "2031-01-01"}, []),
    ],
)
def test_a_search(auditor, history, search, expected):
    assert found(auditor, **search) == expected


def test_an_id_is_found_as_people_paste_it(auditor, history):
    for pasted in (history["id"].upper(), history["url"]):
        assert len(found(auditor, about=pasted)) == 3


@pytest.mark.parametrize(
    ("since", "message"),
    [
        ("01/02/2030", "two days"),
        ("2030-01-08 25:00", "not an RFC 3339 time"),
        ("today", "Must be a date"),
    ],
)
def test_an_unclear_time_gets_a_message(auditor, since, message):
    assert message in auditor.get("/admin/audit/", {"since": since}).text
    with pytest.raises(CommandError, match=f"--since: .*{message}"):
        export("--format=csv", f"--since={since}")


def test_pages_and_batches_miss_nothing_and_repeat_nothing(auditor, history, monkeypatch):
    monkeypatch.setattr(page, "PAGE_SIZE", 3)
    monkeypatch.setattr(exporting, "_BATCH", 3)
    older = auditor.get("/admin/audit/").context["older"]

    assert (len(found(auditor)), found(auditor, before=older)) == (3, ["registered"])
    ids = [json.loads(line)["id"] for line in export("--format=jsonl").splitlines()]
    assert (len(ids), ids) == (4, sorted(set(ids)))


def test_an_export_holds_what_the_api_does_and_a_download_the_same(auditor, history, shop):
    lines = export("--format= JSONL", "--until=2030-01-08")
    download = auditor.get("/admin/audit/", {"format": "jsonl", "until": "2030-01-08"})

    for record, event in zip(
        map(json.loads, lines.splitlines()), shop.events(history), strict=True
    ):
        assert record.items() >= {**event, "approval_id": history["id"], "key": "Order 1"}.items()
    assert b"".join(download.streaming_content).decode() == lines


def test_a_fix_to_a_run_is_in_the_trail(flows, auditor):
    run = flows.run(Flow("order", [Signal("go")]))
    mending.cancel(auditor.person, run["id"], "A duplicate.")

    assert "auditor-1 cancelled the run" in auditor.get("/admin/audit/", {"about": run["key"]}).text
    *_, row = csv.DictReader(io.StringIO(export("--format=csv")))
    assert (row["run"], row["actor_id"], row["comment"]) == (run["id"], "auditor-1", "A duplicate.")
    assert (row["service"], row["key"]) == ("shop", run["key"])


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", "\t=1", " =1", "\uff1d1"])
def test_no_cell_is_a_formula(shop, text):
    shop.register(key=text, title='Pay, "now";=1')

    *_, row = csv.DictReader(io.StringIO(export("--format=csv")))

    assert (row["key"], row["title"]) == (f"'{text}", 'Pay, "now";=1')


@pytest.mark.parametrize("stack", ["sqlite"], indirect=True)
def test_a_file_gets_utf_8_in_any_locale_and_a_terminal_the_progress(stopped_site):
    installation = stopped_site.installation
    installation.start()
    stopped_site.shop.register(title="Refund 5 €")
    screen, terminal = pty.openpty()

    written = subprocess.run(
        [*installation.command, "exportaudit", "--format", "csv"],
        env={**installation.environment, "PYTHONIOENCODING": "ascii"},
        stdout=subprocess.PIPE,
        stderr=terminal,
        check=True,
    )

    assert "Refund 5 €" in written.stdout.decode()
    count = len(written.stdout.splitlines()) - 1
    assert f"{count} of {count} events".encode() in os.read(screen, 1000)
    for descriptor in (screen, terminal):
        os.close(descriptor)


def test_what_a_rule_did_is_found_by_its_name_and_told_in_words(auditor, refunds, reviewer):
    refunds.pause(reviewer)
    refunds.register()
    pauses.resume(cast.person("admin-1", role="admin"), RuleState.objects.get(rule="small"))

    def told(**search):
        rows = auditor.get("/admin/audit/", search).context["rows"]
        return [f"{row.sentence}. {row.note}".strip() for row in reversed(rows)]

    decided, checked, paused, referred, resumed = told(about=" Small")
    assert decided == 'Approved by rule small, because amount is 12 and currency is "EUR".'
    assert checked == "reviewer-1 disagreed in a spot check."
    assert paused.startswith("Waypost paused the rule “small” of the policy refunds. Spot checks")
    assert referred.startswith("shop asked the reviewers group. The rule “small” is paused")
    assert resumed.startswith("admin-1 resumed the rule “small” of the policy refunds.")
    assert told(type="approval.registered")[0] == "shop asked for a decision."
    assert told(about="refunds")[-2:] == [paused, resumed]


def test_the_name_of_a_service_or_policy_is_not_looked_for_in_every_event(refunds):
    def reads_their_data(about):
        search = Search({"about": about})
        assert search.is_valid()
        return '"rule":' in str(search.events().query)

    refunds.save(small())
    refunds.register()

    assert reads_their_data("small")
    assert not any(map(reads_their_data, ["shop", "refunds"]))
