"""Limits in `addservice`, and `waypost grant`."""

import json

import pytest
from django.core.management.base import CommandError

from approvals.models import Event, Service


def told():
    events = Event.objects.filter(type__startswith="service.")
    return [(event.type, event.actor["id"], event.data) for event in events]


def test_addservice_sets_limits_and_is_recorded_without_its_secrets(waypost):
    printed = json.loads(waypost("addservice shop --rate ' 60 ' --max-pending 5 --flow Order").out)

    settings = {"is_active": True, "inline_policies": False, "scim": False, "acknowledges": False}
    added = {
        "service": "shop",
        "settings": {**settings, "rate": 60, "max_pending": 5},
        "grants": ["--flow order"],
    }
    assert told() == [("service.added", "waypost addservice", added)]
    assert not [each for each in printed.values() if each in str(list(Event.objects.values()))]


def test_grant_adds_what_is_missing_and_leaves_the_rest(waypost):
    waypost("addservice shop --rate 60 --max-pending 5 --flow order --inline-policies")

    said = waypost("grant ' Shop' --flow ORDER --policy refunds --rate None")
    waypost("grant shop --policy refunds --max-pending 5")

    has = "--flow order --policy refunds --inline-policies --max-pending 5"
    assert said.out == f"shop now has: {has}\n"
    assert "no policy 'refunds' yet" in said.err
    assert "now gets 'refunds', not 'default'" in said.err
    changes = {
        "rate": {"from": 60, "to": None},
        "grants": {"from": ["--flow order"], "to": ["--flow order", "--policy refunds"]},
    }
    assert told()[1:] == [
        ("service.changed", "waypost grant", {"service": "shop", "changes": changes})
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("shop", "Give a grant or a limit"),
        ("nobody --rate 1", "no service 'nobody'"),
        ("shop --rate 0", "pause it"),
        ("shop --rate -1", "whole number"),
        ("shop --rate 1.5", "whole number"),
        ("shop --max-pending 9999999999", "from 1 to"),
        ("shop --rate 5 --flow order --google-account nobody", "valid email"),
    ],
)
def test_grant_refuses_with_the_cause_and_changes_nothing(waypost, options, message):
    waypost("addservice shop")

    with pytest.raises(CommandError, match=message):
        waypost(f"grant {options}")

    service = Service.objects.get()
    assert (service.has_limits, service.grants.count(), len(told())) == (False, 0, 1)


def test_it_says_that_a_paused_service_stays_paused(waypost):
    waypost("addservice shop")
    assert "paused" not in waypost("grant shop --rate 700").err
    Service.objects.update(is_paused=True)

    assert "It is paused" in waypost("grant shop --rate 800").err
