"""A short history with something of every kind in it, made through the lifecycle."""

from datetime import timedelta
from types import SimpleNamespace
from uuid import UUID

from django.db import transaction

from approvals import clock
from approvals.audit import sealer
from approvals.models import Actor, Person
from approvals.work.drainer import Drainer
from runs.engine import mending
from runs.models import Run
from tests.support import cast
from tests.support.rules import EMBARGO, small
from waypost.flow import Flow, Signal
from waypost.operations import pruning
from waypost.operations.erasure.contents import erase_approvals, erase_run
from waypost.operations.metrics.counting import Counting

OFFICER = Actor("user", "admin-1", "admin-1")
_TWO = {"stages": [cast.stage("group:reviewers", quorum=2)], "reasons": ["fraud", "late"]}
_FORM = {"type": "object", "properties": {"note": {"type": "string"}, "fee": {"type": "number"}}}
_WAITS = Flow("waits", steps=[Signal("go")])


def prune():
    """All that has finished by now."""
    Drainer(Counting()).drain()
    return pruning.prune(clock.now() + timedelta(milliseconds=1))


def erase(approval):
    sealer.catch_up()
    with transaction.atomic():
        erase_approvals([UUID(approval["id"])], OFFICER, "The customer asked.", clock.now())


def make(flows, refunds, receiver, time_machine):
    """It is sealed. Gives the approvals and the runs, by what became of them."""
    shop, admin = flows.api, cast.person("admin-1", role="admin")
    first = cast.api_of(Person.objects.get(username="reviewer-1"))
    second = cast.api_of(cast.person("reviewer-2", "reviewers"))
    stand_in = cast.person("deputy-1")
    cast.away(cast.person("reviewer-3", "reviewers"), stand_in)
    flows.deploy(_WAITS)

    def vote(voter, approval, *action, **ballot):
        time_machine.shift(1.001)
        answer = voter.vote(shop.read(approval), *action, **ballot)
        assert answer.status_code == 200, answer.json()
        return answer.json()

    def edited(**fields):
        """The second vote changes the draft and an answer, which voids the first."""
        draft = {"text": "Grüße 👋", "data": {"amount": 120.5, "big": 10**20}}
        approval = shop.register(policy=_TWO, draft=draft, editable=True, form=_FORM, **fields)
        vote(first, approval, comment="Fine.", answers={"note": "One", "fee": 1.5})
        edit = {"text": "Hello", "data": {"amount": 99.9, "big": 10**20}}
        return vote(second, approval, draft=edit, answers={"note": "Two"})

    def cancelled_run():
        run = flows.settle(flows.start(_WAITS))
        mending.cancel(admin, UUID(run["id"]), "Started twice.")
        return flows.settle(run)

    made = SimpleNamespace(pruned=vote(first, edited()), pruned_run=cancelled_run())
    shop.cancel(shop.register())
    assert prune() == {"approvals": 2, "runs": 1}
    time_machine.shift(1.001)

    made.erased = vote(first, edited(context="About Ann.", subjects=["ann"]), comment="Ann rang.")
    shop.redeem(made.erased)
    shop.ack(made.erased, result="done", detail="Paid Ann.")
    erase(made.erased)
    made.erased_run, made.run = cancelled_run(), cancelled_run()
    sealer.catch_up()
    with transaction.atomic():
        erase_run(Run.objects.get(pk=made.erased_run["id"]), OFFICER, "Asked.", clock.now())

    more = {"metadata": {"order": 7}, "run": "run-7", "valid_for": "1h", "requested_by": "ann"}
    more |= {"context": "It arrived **broken**.", "subjects": ["customer:7"]}
    made.redeemed = vote(cast.api_of(stand_in), edited(target=receiver.target, **more))
    shop.redeem(made.redeemed)
    shop.ack(made.redeemed, result="failed", detail="No funds.", executed={"amount": 1})
    made.half_voted, made.pending = edited(), shop.register_with({"note.txt": b"A note."})
    second.post(f"/approvals/{made.pending['id']}/comments", {"comment": "Whose is this?"})
    made.rejected = vote(first, shop.register(policy=_TWO), "reject", reason="fraud")
    made.sent_back = vote(first, shop.register(revisable=True), "request_changes", comment="Less.")
    made.revision = shop.register(revises=made.sent_back["id"], draft="Less", editable=True)
    vote(first, made.revision, draft="Even less")
    made.expired = shop.register(deadline="1m")
    refunds.save(EMBARGO, small(sample="100%"))
    made.checked, made.embargoed = refunds.register(), refunds.register(data={"country": "XA"})
    assert first.check(made.checked, False, comment="Too kind.").status_code == 200
    time_machine.shift(61)
    flows.settle(made.run)
    sealer.catch_up()
    return made
