"""Carry over each hand-over's giver, and return approvals to those whose address has changed."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django.db import migrations

_BATCH = 500


def copy_givers(apps: Any, schema_editor: Any) -> None:
    approvals = apps.get_model("approvals", "Approval")
    handed = approvals.objects.filter(
        status="pending", assignee__isnull=False, assigned_by__isnull=False
    )
    giver = approvals.givers.through
    giver.objects.bulk_create(
        [giver(approval_id=id, person_id=by) for id, by in handed.values_list("id", "assigned_by")],
        batch_size=_BATCH,
    )


def return_asks(apps: Any, schema_editor: Any) -> None:
    """The audit trail says who gave up an address and when. A vote says who had it at the time."""
    people = apps.get_model("approvals", "Person").objects
    holders = dict(people.values_list("email", "username"))
    given_up = _addresses_given_up(apps)
    votes = apps.get_model("approvals", "Vote").objects.order_by()
    actors = [*votes.values_list("actor").distinct(), *votes.values_list("on_behalf_of").distinct()]
    moved = {who["email"] for (who,) in actors if who and holders.get(who["email"]) != who["id"]}
    asks = apps.get_model("approvals", "Ask").objects
    for address in moved | set(given_up):
        ids = list(asks.filter(reviewer=f"user:{address}").values_list("pk", flat=True))
        for id in ids:
            _return_ask(apps, id, address, given_up[address], holders.get(address))


def _addresses_given_up(apps: Any) -> defaultdict[str, list[Any]]:
    """For each, when and by whom, in order."""
    given_up = defaultdict(list)
    events = apps.get_model("approvals", "Event").objects.filter(type="person.changed")
    for event in events.order_by("id"):
        if change := event.data["changes"].get("email"):
            given_up[change["from"]].append((event.at, event.data["person"]))
    return given_up


def _return_ask(apps: Any, id: int, address: str, given_up: list[Any], holder: str | None) -> None:
    asks, approvals, votes = (
        apps.get_model("approvals", name).objects for name in ("Ask", "Approval", "Vote")
    )
    ask = asks.get(pk=id)
    approval = approvals.filter(pk=ask.approval_id)
    status, created_at, opened = approval.values_list("status", "created_at", "levels_opened").get()
    stamps = opened.get(str(ask.stage), [])[: ask.level + 1]
    asked_at = datetime.fromisoformat(stamps[-1]) if stamps else created_at
    cast = votes.filter(approval=ask.approval_id, stage=ask.stage)
    voters = [who for pair in cast.values_list("actor", "on_behalf_of") for who in pair if who]
    owners = {who["id"] for who in voters if who["email"] == address}
    # One that already waits in the new holder's inbox stays there.
    has_passed_on = status == "pending" and holder is not None
    if not has_passed_on:
        owners.update([username for at, username in given_up if at > asked_at][:1])
    if not owners - {holder}:
        return
    for username in owners:
        asks.update_or_create(
            approval_id=ask.approval_id,
            stage=ask.stage,
            reviewer=f"user:{username}",
            defaults={"level": ask.level, "named_as": None if has_passed_on else ask.reviewer},
        )
    # An address that is also its owner's username goes on meaning them.
    if not (has_passed_on or address in owners):
        ask.delete()
    approval.filter(status="pending").update(seating=ask.approval_id.hex)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0021_givers_and_named_asks")]

    operations = [
        migrations.RunPython(copy_givers, migrations.RunPython.noop),
        migrations.RunPython(return_asks, migrations.RunPython.noop),
    ]
