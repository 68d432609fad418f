"""Registrations that a rule decides, against human cycles and against a long history."""

import json
from collections.abc import Callable
from contextlib import closing
from functools import partial
from statistics import median
from typing import Any
from uuid import uuid4

from standardwebhooks.webhooks import Webhook

from benchmarks import contenders, race, tables
from benchmarks.client import PATIENCE_SECONDS
from benchmarks.contenders import Contender
from benchmarks.cycle import DRAFT, Client
from benchmarks.tables import Verdict

FEW = 1000
_AMOUNT, _TOTAL = 12, 10**9
_RULE = {
    "name": "small",
    "when": [
        {"path": "/data/amount", "above": 0, "at_most": _TOTAL},
        {"path": "/data/currency", "one_of": ["EUR"]},
    ],
    "then": "approve",
    "sample": "5%",
    "pause_after": 3,
}
_BUDGET = {"per": "30d", "sum": "/data/amount", "total": _TOTAL}
_RULES = {"plain": _RULE, "budgeted": _RULE | {"budgets": [_BUDGET]}}


def run(workers: int, rounds: int, seconds: float, many: int) -> list[Verdict]:
    with (
        contenders.waypost("postgres", workers) as young,
        contenders.waypost("postgres", workers) as old,
    ):
        _prepare(young, FEW)
        _prepare(old, many)
        field: dict[str, tuple[Contender, Callable[[Client], object]]] = {
            "Human cycles": (young, Client.cycle),
            "By a rule": (young, partial(_decided, "plain")),
            "By a rule, and delivered": (young, partial(_delivered, young)),
            "With one shared budget": (young, partial(_decided, "budgeted")),
            f"The same, after {many:,}": (old, partial(_decided, "budgeted")),
        }
        measures = {name: partial(race.rate, *each, seconds) for name, each in field.items()}
        rates = race.in_turns(measures, rounds, "A second")
    human, plain, _, shared, late = map(median, rates.values())
    tables.table(
        ["Median (range)", "A second", "Against human cycles"],
        [
            [name, tables.spread(each), f"{median(each) / human:.2f}"]
            for name, each in rates.items()
        ],
    )
    return [
        _at_least("Decided by a rule, a second", plain / human, 2.5),
        _at_least("The same with one shared budget", shared / human, 1.5),
        Verdict(
            f"The same after {many:,} decisions in the budget's span",
            f"Within 1.5 times of the time after {FEW:,}",
            f"{shared / late:.2f} times",
            shared / late <= 1.5,
        ),
    ]


def _at_least(measure: str, ratio: float, bound: float) -> Verdict:
    target = f"At least {bound} times human cycles"
    return Verdict(measure, target, f"{ratio:.2f} times", ratio >= bound)


def _prepare(waypost: Contender, earlier: int) -> None:
    stages = [{"reviewers": ["group:reviewers"]}]
    policies = {name: {"rules": [rule], "stages": stages} for name, rule in _RULES.items()}
    waypost.installation.run("loadpolicies", "-", stdin=json.dumps(policies))
    waypost.installation.run("grant", "bench", *(f"--policy={n}" for n in ("default", *policies)))
    tables.progress(f"Adding {earlier:,} decisions to the budget")
    with closing(waypost.client()) as client:
        call = f"spend_copies({_decided('budgeted', client)['id']!r}, {earlier - 1})"
        script = f"from benchmarks.parking import spend_copies; {call}"
        contenders.in_shell(waypost.installation, script)
        just_over = _draft(_TOTAL - _AMOUNT * earlier + 1)
        if client.register(policy="budgeted", draft=just_over)["decision"]:
            raise RuntimeError("The budget does not count the earlier decisions.")


def _draft(amount: int) -> dict[str, Any]:
    return {"text": DRAFT, "data": {"amount": amount, "currency": "EUR"}}


def _decided(policy: str, client: Client, **more: Any) -> Any:
    """The answer has the decision, so there is nothing to deliver."""
    approval = client.register(policy=policy, draft=_draft(_AMOUNT), **{"target": None, **more})
    if approval["status"] != "approved":
        raise RuntimeError(f"No rule approved it: {approval}")
    return approval


def _delivered(waypost: Contender, client: Client) -> None:
    path = f"/{uuid4().hex}"
    arrival = waypost.receiver.expect(path)
    _decided("plain", client, target={"type": "webhook", "url": waypost.receiver.origin + path})
    arrived = arrival.result(PATIENCE_SECONDS)
    Webhook(waypost.credentials.webhook_secret).verify(arrived.body, arrived.headers)
