import json
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support import cast
from tests.support.rules import EMBARGO, draft, small

REFUNDS = cast.policy(rules=[EMBARGO, small(budgets={"per": "1d", "count": 3})])
ZEROS = {"decided": 0, "would_approve": 0, "would_reject": 0, "disagreements": []}


@pytest.fixture
def replay(waypost, tmp_path):
    def run(options="", text=None, **policies):
        file = tmp_path / "policies.yaml"
        file.write_text(text or json.dumps(policies or {"refunds": REFUNDS}))
        return waypost(f"replaypolicy {file} {options}")

    return run


@pytest.fixture
def disputed(refunds, reviewer, time_machine):
    """Four decisions on 7 January, and three on the 8th."""
    time_machine.move_to(datetime(2030, 1, 7, 20, tzinfo=UTC), tick=False)
    reviewer.vote(refunds.register(5))
    reviewer.vote(rejected := refunds.register(6), "reject")
    reviewer.vote(edited := refunds.register(7, editable=True), draft=draft(700))
    reviewer.vote(refunds.register(500))
    time_machine.move_to(datetime(2030, 1, 8, 9, tzinfo=UTC), tick=False)
    reviewer.vote(refunds.register(8))
    reviewer.vote(refunds.register("nine"))
    reviewer.vote(embargoed := refunds.register(data={"country": "XA"}))
    return rejected, edited, embargoed


def test_it_says_what_the_rules_would_have_done_with_links(replay, disputed):
    rejected, edited, embargoed = (each["url"] for each in disputed)

    assert replay().out.splitlines() == [
        "refunds would have approved 3 of the last 7; people rejected or edited 2 of those. "
        "It would have rejected 1; people approved 1 of those.",
        "  Rule 'embargo' would have rejected 1; 1 against what people decided.",
        "  Rule 'small' would have approved 3; 2 against what people decided; 1 to people for a "
        "spent budget; 1 to people for an unknown value, as when amount is the text 'nine', "
        "not a number.",
        f"  {rejected}  “small” would approve it, but people rejected it.",
        f"  {edited}  “small” would approve it, but people edited it.",
        f"  {embargoed}  “embargo” would reject it, but people approved it.",
    ]


def test_json_has_each_policy_and_nothing_is_stored(replay, disputed):
    with CaptureQueriesContext(connection) as queries:
        said = replay("--json", Refunds=REFUNDS, deploys=REFUNDS)

    ids = [each["id"] for each in disputed]
    assert json.loads(said.out) == {
        "refunds": {"decided": 7, "would_approve": 3, "would_reject": 1, "disagreements": ids},
        "deploys": ZEROS,
    }
    assert (
        said.err == "deploys would have approved 0 of 0: people decided nothing under that name.\n"
    )
    assert {each["sql"].split()[0] for each in queries} == {"SELECT"}


@pytest.mark.parametrize("since", ["2030-01-08", "8 Jan 2030", "2030-01-08T10:00+01:00", "2h"])
def test_since_takes_a_date_a_time_or_a_duration(replay, disputed, since):
    found = json.loads(replay(f"--json --since '{since}'").out)["refunds"]

    assert (found["decided"], found["would_approve"]) == (3, 1)


def test_an_unclear_since_is_refused(replay):
    with pytest.raises(CommandError, match="--since: This could mean two days"):
        replay("--since 01/02/2030")


def test_it_says_when_there_are_no_rules_or_no_history(replay, disputed):
    assert replay(refunds=cast.policy()).out == (
        "refunds has no rules, so it would have approved 0 of the last 7.\n"
    )
    assert "people decided nothing under that name since 2031" in replay("--since 2031-01-01").out


def test_a_fault_is_reported_with_its_line_and_a_warning_stays_out_of_the_json(replay):
    text = "refunds:\n  stages: [{reviewers: [group:support]}]\n  deadline: 48\n"

    said = replay("--json", text)

    assert json.loads(said.out) == {"refunds": ZEROS}
    assert said.err.startswith("Warning: Line 3: '48' means 48 seconds")
    with pytest.raises(CommandError, match=r"Nothing was replayed from .*\n  Line 4: .*one test"):
        replay(text=f"{text}  rules: [{{name: all, then: approve}}]\n")
