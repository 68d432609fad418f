"""What a seed and the options decide, before any process starts."""

from collections import Counter

import pytest

from chaos.__main__ import read_trials
from chaos.faults import FAULTS, UPGRADE
from chaos.plan import APPROVALS, RUNS
from chaos.trial import Trial


def test_the_seed_decides_the_plan():
    def plan(seed):
        return Trial("scaled", seed, approvals=200, runs=50, faults=20).rounds()

    assert plan(1) == plan(1)
    assert plan(1) != plan(2)


def test_by_default_each_setup_gets_the_full_size_and_every_fault_as_often_as_another():
    trials = read_trials([])

    assert [trial.setup for trial in trials] == ["scaled", "embedded"]
    for trial in trials:
        rounds = trial.rounds()
        cases = {case.key: case for round in rounds for case in round.cases}
        faults = Counter(round.fault for round in rounds)
        kinds = Counter(case.kind for case in cases.values())
        assert [sum(kinds[kind] for kind in each) for each in (APPROVALS, RUNS)] == [10_000, 1_000]
        assert set(kinds) == {*APPROVALS, *RUNS, "erasure", "pruning"}
        assert (faults.total(), set(faults)) == (100, FAULTS[trial.setup].keys() - trial.left_out())
        assert faults.pop(UPGRADE, 1) == 1
        assert max(faults.values()) - min(faults.values()) <= 1


def test_the_first_round_asks_only_for_what_the_oldest_release_can_do():
    first = Trial("scaled").rounds()[0]

    assert {(case.kind, case.subject) for case in first.cases} == {
        ("approval", None),
        ("run", None),
    }


def test_chosen_faults_strike_in_the_setups_that_have_them():
    [trial] = read_trials(["--fault", "Redis killed", "--fault", "beat killed"])

    assert {round.fault for round in trial.rounds()} == {"Redis killed", "beat killed"}


def test_the_upgrade_comes_first_and_only_once(monkeypatch):
    monkeypatch.setattr("chaos.trial.obstacle", lambda _: None)

    first, *others = (round.fault for round in Trial("scaled").rounds())

    assert first == UPGRADE
    assert UPGRADE not in others
    with pytest.raises(ValueError, match="happens once"):
        Trial("scaled", kinds=[UPGRADE]).rounds()


def test_a_fault_that_the_machine_cannot_give_is_left_out_with_the_reason(monkeypatch):
    monkeypatch.setattr("chaos.trial.obstacle", lambda _: "it needs root")
    trial = Trial("scaled", kinds=["network partition", "beat killed"])

    assert trial.left_out() == {"network partition": "it needs root"}
    assert {round.fault for round in trial.rounds()} == {"beat killed"}
    with pytest.raises(ValueError, match="it needs root"):
        Trial("scaled", kinds=["network partition"]).rounds()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--runs", "5", "--faults", "6"], "Each fault needs an approval and a run"),
        (["--faults", "0"], "whole number from 1"),
        (["--fault", "flood"], "network partition"),
        (["--setup", "embedded", "--fault", "Redis killed"], 'faults: "server killed", "server'),
        (["--break", "everything"], "drop-delivery"),
    ],
)
def test_options_that_cannot_work_are_refused(arguments, words, capsys):
    with pytest.raises(SystemExit, match="2"):
        read_trials(arguments)

    assert words in capsys.readouterr().err


def test_a_short_trial_has_every_kind_of_work_several_times():
    rounds = Trial("embedded", approvals=120, runs=36, faults=12).rounds()

    kinds = Counter(case.kind for round in rounds for case in round.cases)

    assert min(kinds[kind] for kind in (*APPROVALS, *RUNS)) >= 4
