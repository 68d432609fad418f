import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

import pytest

from approvals.policy import suggestions
from approvals.policy.precedents import Outcome, Precedent
from approvals.policy.rules import Rule, Then
from approvals.policy.suggestions import suggest
from approvals.replay.replays import replay
from tests.support.rules import small

START = datetime(2030, 1, 7, tzinfo=UTC)
REASONS = ["damaged", "late", "fraud", "other"]


def history(data, objects=lambda data, chance: False, count=1000, seed=0):
    """One request an hour. `data` makes each one's, and `objects` says if people rejected it."""
    chance, made = random.Random(seed), []
    for hour in range(count):
        its = data(chance)
        outcome = Outcome.REJECTED if objects(its, chance) else Outcome.APPROVED
        made.append(Precedent(uuid4(), START + timedelta(hours=hour), outcome, {"data": its}))
    return made


def refund(chance):
    return {
        "order_id": chance.randrange(10**6),
        "amount": chance.randint(1, 100),
        "items": chance.randint(1, 9),
        "weight": Decimal(chance.randrange(10**5)) / 100,
        "reason": chance.choice(REASONS),
        "channel": chance.choice(["web", "app", "phone"]),
        "vip": chance.random() < 0.3,
    }


def over_40(data, chance):
    return Decimal(data["amount"]) > 40 and chance.random() < 0.5


def conditions(suggestion):
    return {each.path.removeprefix("/data/"): each.tests for each in suggestion.rule.when}


def one_more(precedents, outcome, **data):
    last = precedents[-1]
    return [*precedents, replace(last, outcome=outcome, draft={"data": last.draft["data"] | data})]


def test_a_bound_comes_with_a_lower_end_safeguards_and_its_support():
    precedents = history(refund, over_40)

    found = suggest([], precedents)

    assert conditions(found) == {"amount": {"at_least": 1, "at_most": 40}}
    assert found.support == sum(each.draft["data"]["amount"] <= 40 for each in precedents)
    assert (found.rule.then, found.rule.sample, found.rule.pause_after) == (Then.APPROVE, "10%", 2)
    with replay([found.rule], precedents) as result:
        assert (result.would(Then.APPROVE), result.disagreed) == (found.support, 0)


def test_the_budgets_are_what_the_busiest_day_took():
    found = suggest([], history(lambda _: {"amount": Decimal("19.99")}))

    assert list(map(str, found.rule.budgets)) == ["24 decisions in 1 day", "480 of amount in 1 day"]


def test_a_set_of_values_leaves_out_one_that_is_rare():
    def call(chance):
        return {"tool": chance.choices(["read", "list", "stat", "delete"], [40, 30, 1, 30])[0]}

    found = suggest([], history(call, lambda d, c: d["tool"] == "delete" and c.random() < 0.3))

    assert conditions(found) == {"tool": {"one_of": ("list", "read")}}


def test_a_bound_and_a_set_are_found_together():
    def objects(data, chance):
        return over_40(data, chance) or (data["reason"] == "fraud" and chance.random() < 0.5)

    assert conditions(suggest([], history(refund, objects, 2000))) == {
        "amount": {"at_least": 1, "at_most": 40},
        "reason": {"one_of": ("damaged", "late", "other")},
    }


@pytest.mark.parametrize("rate", [0.005, 0.05, 0.3])
@pytest.mark.parametrize("count", [200, 2000])
def test_noise_yields_nothing(rate, count):
    for seed in range(5):
        precedents = history(refund, lambda _, chance: chance.random() < rate, count, seed)
        if sum(each.outcome is Outcome.REJECTED for each in precedents) > 2:
            assert suggest([], precedents) is None


def test_a_narrow_pattern_is_found_if_it_ends_sharply():
    precedents = history(refund, lambda data, c: data["amount"] > 10 and c.random() < 0.3)

    assert conditions(suggest([], precedents)) == {"amount": {"at_least": 1, "at_most": 10}}


@pytest.mark.parametrize(("edge", "count", "most"), [(60, 2000, 0), (30, 500, 2)])
def test_a_lucky_stretch_among_rare_objections_is_seldom_taken_for_a_pattern(edge, count, most):
    def objects(data, chance):
        return chance.random() < (0.9 if data["amount"] > edge else 0.05)

    offers = [suggest([], history(refund, objects, count, seed)) for seed in range(20)]

    assert sum(map(bool, offers)) <= most


@pytest.mark.parametrize(("approved", "is_offered"), [(49, False), (50, True)])
def test_thin_evidence_yields_nothing(approved, is_offered):
    amounts = iter([5] * approved + [500] * 30)
    precedents = history(
        lambda _: {"amount": next(amounts)}, lambda d, _: d["amount"] > 5, approved + 30
    )

    assert bool(suggest([], precedents)) == is_offered


def test_where_people_approved_everything_the_amount_is_still_bounded():
    assert suggest([], history(refund, count=99)) is None
    assert list(conditions(suggest([], history(refund, count=200)))) == ["amount"]


@pytest.mark.parametrize("outcome", [Outcome.APPROVED, Outcome.REJECTED])
def test_one_outlier_stretches_no_bound(outcome):
    precedents = history(lambda chance: {"amount": chance.randint(10, 20)}, count=200)
    precedents = one_more(one_more(precedents, outcome, amount=5000), outcome, amount=0)

    assert conditions(suggest([], precedents)) == {"amount": {"at_least": 10, "at_most": 20}}


@pytest.mark.parametrize("outcome", [Outcome.EDITED, Outcome.SENT_BACK, Outcome.REJECTED])
def test_a_single_objection_narrows_it_even_with_its_amount_as_text(outcome):
    precedents = history(lambda chance: {"amount": chance.randint(1, 100)}, over_40)

    found = suggest([], one_more(precedents, outcome, amount="35.00"))

    assert conditions(found) == {"amount": {"at_least": 1, "at_most": 34}}


@pytest.mark.parametrize("currencies", [["EUR"], ["EUR", "EUR", "JPY"]])
def test_a_bound_is_for_one_currency(currencies):
    def payment(chance):
        currency = chance.choice(currencies)
        scale = 100 if currency == "JPY" else 1
        return {"amount": chance.randint(1, 20) * scale, "currencyCode": currency}

    assert conditions(suggest([], history(payment))) == {
        "amount": {"at_least": 1, "at_most": 20},
        "currencyCode": {"one_of": ("EUR",)},
    }


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("customer", "acme", "globex"),
        ("accountId", 7, 8),
        ("payee", "a@example.com", "b@example.com"),
        ("payee", "c-17", "c-18"),
        ("why", "The parcel came a week late", "No idea what this is"),
        ("lines", ["a"], ["b"]),
    ],
)
def test_ids_free_text_and_lists_are_never_tested(name, good, bad):
    precedents = history(lambda c: {name: c.choice([good, bad])}, lambda d, _: d[name] == bad)

    assert suggest([], precedents) is None


def test_a_counter_is_never_bounded():
    serials = iter(range(1000))

    assert not suggest([], history(lambda _: {"n": next(serials)}, lambda d, _: d["n"] > 600))


def test_what_earlier_rules_decide_is_no_evidence():
    precedents = history(lambda chance: refund(chance) | {"currency": "EUR"}, over_40, 2000)
    rules = [Rule.parse(small(name="routine"))]

    found = suggest(rules, precedents)

    assert found.rule.name == "routine-2"
    assert conditions(found)["amount"] == {"at_least": 21, "at_most": 40}
    assert suggest([*rules, found.rule], precedents) is None


def test_revisions_support_nothing():
    assert not suggest([], [replace(each, is_revision=True) for each in history(refund, over_40)])


def test_a_rule_that_the_judge_finds_contradicted_is_not_offered(monkeypatch):
    too_wide = [{"path": "/data/amount", "at_least": 1, "at_most": 60}]
    monkeypatch.setattr(suggestions, "_widest", lambda *_: too_wide)

    assert suggest([], history(refund, over_40)) is None


def test_wide_deep_and_odd_drafts_do_not_hide_the_amount():
    deep = {}
    for _ in range(60):
        deep = {"in": deep}

    def data(chance):
        wide = {f"f{n}": chance.randint(1, 3) for n in range(300)}
        amount = Decimal(chance.randint(1, 100)) + Decimal("1e-25")
        return {
            "": 1,
            "deep": deep,
            **wide,
            "huge": Decimal("1e999999"),
            "a/b~": {"amount": amount},
        }

    precedents = history(data, lambda d, _: d["a/b~"]["amount"] > 41, 300)
    precedents += [replace(precedents[-1], draft=each) for each in (None, {"data": [1]})]

    [(path, bounds)] = conditions(suggest([], precedents)).items()
    assert path == "a~1b~0/amount"
    assert 1 < bounds["at_least"] < bounds["at_most"] <= 40


def test_a_suggestion_keeps_the_earlier_rules_limit_for_each_customer():
    each = {"per": "7d", "count": 2, "by": "/data/order_id"}
    tiny = {"path": "/data/amount", "above": 0, "at_most": 10}
    earlier = Rule.parse(small(when=tiny, budgets=[{"per": "1h", "count": 5}, each]))

    found = suggest([earlier], history(refund, over_40))

    assert [budget for budget in found.rule.budgets if budget in earlier.budgets] == [
        earlier.budgets[1]
    ]


@pytest.mark.parametrize("objects", [False, True])
def test_a_rule_for_tool_calls_lists_its_server_and_the_tools_that_people_have_seen(objects):
    def call(chance):
        tool = chance.choices(["read_file", "list_directory", "move_file"], [60, 40, 0.5])[0]
        arguments = {"path": f"{chance.random()}.txt", "head": chance.randint(1, 100)}
        return {"server": "files", "tool": tool, "arguments": arguments}

    found = suggest([], history(call, lambda data, _: objects and data["arguments"]["head"] > 40))

    tests = conditions(found)
    assert list(tests["server"]["one_of"]) == ["files"]
    assert list(tests["tool"]["one_of"]) == ["list_directory", "read_file"]
    assert not objects or tests["arguments/head"] == {"at_least": 1, "at_most": 40}


@pytest.mark.parametrize("odd", [lambda chance: f"tool_{chance.random()}", lambda _: ["read"]])
def test_no_rule_is_suggested_for_calls_whose_tools_cannot_be_listed(odd):
    def call(chance):
        return {"server": "files", "tool": odd(chance), "arguments": {}}

    assert suggest([], history(call)) is None
