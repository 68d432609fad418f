"""Short trials with real processes: each kind of fault once, and each sabotage."""

import os
import re
from dataclasses import replace

import pytest

from chaos.__main__ import main
from chaos.checker import CHECKS
from chaos.checker.runs import calls_by_step
from chaos.evidence import Moment
from chaos.faults import FAULTS
from chaos.report import describe
from chaos.sabotage import SABOTAGES
from chaos.trial import Trial, conduct


@pytest.mark.parametrize(
    "setup",
    [
        pytest.param("embedded", marks=pytest.mark.sqlite),
        pytest.param("scaled", marks=pytest.mark.postgres),
    ],
)
def test_every_promise_holds_through_every_kind_of_fault(setup, tmp_path):
    kinds = len(FAULTS[setup])
    trial = Trial(setup, seed=1, approvals=10 * kinds, runs=3 * kinds, faults=kinds)
    if left_out := trial.left_out():
        if os.environ.get("TEST_SKIP_NOTHING"):
            pytest.fail(f"These faults cannot strike here: {left_out}")
        trial = replace(trial, faults=kinds - len(left_out))

    verdict = conduct(trial, tmp_path, print)

    print(*describe(trial, verdict), sep="\n")
    assert verdict.violations == []
    assert verdict.unexplained == []
    evidence = verdict.evidence
    assert set(verdict.faults) == FAULTS[setup].keys() - left_out
    # Some faults add work, to keep it in flight for as long as they last.
    assert len(evidence.runs) >= trial.runs
    assert len(evidence.approvals) > trial.approvals
    assert evidence.erased
    assert evidence.gone
    outcomes = {each["status"] for each in evidence.approvals.values()}
    assert outcomes == {"approved", "rejected", "expired", "cancelled"}
    assert len(set(evidence.seals)) > 1
    # The faults did bite: steps and deliveries were repeated.
    assert len(evidence.executions) > len(calls_by_step(evidence))
    assert len(evidence.webhooks) > len({webhook.body for webhook in evidence.webhooks})
    assert set(evidence.gateway_kills) == set(Moment)
    # Tools ran in agents and behind gateways, several steps were undone, and Google was called.
    assert {run.ticket in evidence.runs for run in evidence.tool_runs} == {True, False}
    assert any(len(run["compensated"]) > 1 for run in evidence.runs.values())
    assert any(webhook.callback and webhook.accepted for webhook in evidence.webhooks)


@pytest.mark.sqlite
def test_each_promise_broken_in_the_running_system_is_caught(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    options = "--setup embedded --approvals 1 --runs 1 --faults 1 --patience 1 --break all"

    assert main([*options.split(), "--fault", "target fails"]) == 1

    assert re.findall(r"\| (\S+) +\| +yes \|", capsys.readouterr().out) == list(SABOTAGES)
    assert [sabotage.caught_by for sabotage in SABOTAGES.values()] == list(CHECKS)
