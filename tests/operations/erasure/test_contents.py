"""What is left of an erased approval or run, and what can still be done with it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from django.apps import apps
from django.contrib.sessions.backends.db import SessionStore
from django.db import connection, models

from approvals.access.kept_forms import KeptForm, KeptForms
from approvals.files import storage
from approvals.lifecycle import retrying
from approvals.lifecycle.decision import Decision
from approvals.models import Event, File, Spend
from approvals.models.events import SYSTEM
from approvals.models.fields import JSONTextField
from approvals.problems import Erased, Invalid, Unavailable
from runs.engine import mending
from runs.models import Tally
from tests.support import cast
from tests.support.api import refusal
from tests.support.rules import small
from tests.support.storage import drain_files, folder_of
from waypost.flow import Fatal, Flow, Signal, Step
from waypost.operations import erasure
from waypost.operations.erasure.contents import EMPTIED

# Of the columns that can hold text, those that `EMPTIED` does not have.
REWRITTEN = {
    "Approval": "key run target rules decision_text",
    "Use": "by",
    "Event": "data",
    "Leaf": "salt",
    "Spend": "account",
    "Tally": "detail",
    "Run": "call",
    "StoredCheckpoint": "approvals attempt_endings",
}
DELETED = """
    ApprovalSubject RunSubject File Preview Occasion Notice
    StoredSession SessionEvent ToolResult SharedState
"""
KEPT = {
    "Approval": "requested_deadline policy_name status stages_applying levels_opened rule",
    "Ask": "reviewer named_as policy_name",
    "Vote": "actor on_behalf_of action",
    "Use": "result",
    "SpotCheck": "status actor",
    "Delivery": "status origin",
    "Event": "type actor",
    "Leaf": "facts data record hashes",
    "Spend": "meter before after",
    "Tombstone": "key_digest",
    "Tally": "span measure subject buckets",
    # A run that has `not_undone` or `uncounted` is not finished.
    "Run": "key endpoint status outcome not_undone uncounted",
    "StoredCheckpoint": "path kind status name scope attempt_starts tokens unwinding",
    "SentSignal": "name key",
    "SlackMessage": "user_id conversation ts last_error",
}
ABOUT_NO_APPROVAL_OR_RUN = """
    DirectoryGroup DirectoryUser
    AbandonedThreads Ballast Bookmark Cancellation Channel Chore Delegation EndpointTally
    FlowVersion Grant Group Heartbeat Log Mailbox NamedPolicy Person RuleState Service Submission
    FormerAccount SlackAccount Token Usage
"""


def test_every_column_that_can_hold_text_is_either_erased_or_known_to_be_kept():
    kinds = (
        models.CharField,
        models.TextField,
        models.BinaryField,
        models.JSONField,
        JSONTextField,
    )
    unclassified = [
        f"{name}.{field.name}"
        for app in ("approvals", "runs")
        for model in apps.get_app_config(app).get_models()
        if (name := model.__name__) not in (DELETED + ABOUT_NO_APPROVAL_OR_RUN).split()
        for field in model._meta.concrete_fields
        if isinstance(field, kinds)
        and field.name not in EMPTIED.get(model, ())
        and field.name not in f"{REWRITTEN.get(name)} {KEPT.get(name)}".split()
    ]
    assert unclassified == []


def test_who_decided_what_and_when_remains_and_nothing_acts_on_it(
    erase, work, shop, reviewer, reviewer_1, receiver
):
    body = {"key": "k", "run": "r", "draft": "Hi", "metadata": {"a": 1}, "target": receiver.target}
    reviewer.vote(approval := shop.register(**body), comment="Fine.")
    work()
    before = shop.read(approval)

    erase("--approval", approval["id"])

    after = shop.read(approval)
    assert after["erased_at"] == "2030-01-07T09:00:00.000Z"
    assert [after[name] for name in ("title", "draft", "run", "target")] == ["", None, None, None]
    gone = {"draft": None, "draft_hash": "", "comment": "", "metadata": {}, "run": None}
    assert after["decision"] == {**before["decision"], **gone, "draft_omitted": True}
    assert after["decision"].keys() == Decision.__annotations__.keys()
    assert after["votes"] == [{**before["votes"][0], "comment": "", "draft_hash": ""}]
    assert after["delivery"] == before["delivery"]
    for refused in (
        shop.try_register(**body),
        shop.try_register(key="k", title="Another"),
        shop.try_register(revises=approval["id"]),
        shop.redeem(approval),
        reviewer.post(f"/approvals/{approval['id']}/comments", {"comment": "Late."}),
        reviewer.check(approval, True),
    ):
        assert refusal(refused) == (410, "erased")
    with pytest.raises(Erased):
        retrying.send_again(reviewer_1, approval["id"], "Once more.")


def test_a_late_report_keeps_only_its_result(erase, shop, reviewer):
    reviewer.vote(approval := shop.register(draft={"data": 1}))
    erase("--approval", approval["id"])

    answer = shop.ack(approval, result="done", detail="Paid Émile.", executed=1).json()

    assert [answer["use"][name] for name in ("result", "detail", "matches")] == ["done", None, None]
    assert [each.partition(":")[0] for each in answer["warnings"]] == [
        "Ignored /detail",
        "Ignored /executed",
    ]
    assert "Paid" not in str(shop.events(approval))
    assert erase("--approval", approval["id"])[1] == 0


def test_an_erased_run_is_read_but_never_started_signalled_or_retried(erase, flows, reviewer_1):
    def fail(ctx):
        raise Fatal("No such customer.")

    flows.deploy(Flow("order", [Signal("go"), Step("pay", fail)]))
    body = {"flow": "order", "key": "k", "input": 1, "subjects": ["customer:1"]}
    run = flows.api.post("/runs", body).json()
    assert (run["subjects"], run["erased_at"]) == (["customer:1"], None)
    assert refusal(flows.api.post("/runs", {**body, "subjects": []}))[0] == 422
    flows.signal(run, "go", "now", key="s")
    flows.settle(run)

    erase("--run", run["url"])

    after = flows.read(run)
    shown = [after[name] for name in ("status", "input", "state", "error", "subjects")]
    assert (shown, bool(after["erased_at"])) == (["failed", None, {}, None, []], True)
    assert [step["status"] for step in after["steps"]] == ["succeeded", "failed"]
    assert refusal(flows.api.post("/runs", body)) == (410, "erased")
    assert refusal(flows.signal(run, "go", "now", key="s")) == (410, "erased")
    with pytest.raises(Invalid, match="erased"):
        mending.retry_failed(reviewer_1, run["id"], "Again.")


BY_CUSTOMER = {"per": "1d", "sum": "/data/amount", "total": 30, "by": "/data/customer"}


def test_a_budget_stays_spent_under_a_name_that_cannot_be_guessed(erase, refunds, settings):
    refunds.save(small(budgets=[BY_CUSTOMER]))
    first, _ = (refunds.register(10, {"customer": "c-1"}) for _ in range(2))
    guessable = Spend.objects.first().account

    erase("--approval", first["id"])
    settings.WAYPOST_SIGNING_KEYS = ["new"]

    asked = [(11, "c-1"), (10, "C-1"), (1, "c-1"), (20, "c-2")]
    outcomes = [refunds.register(amount, {"customer": who})["status"] for amount, who in asked]
    assert outcomes == ["pending", "approved", "pending", "approved"]
    assert not Spend.objects.filter(account=guessable).exists()


def test_counting_a_budget_again_after_an_edit_still_counts_what_was_erased(
    erase, work, refunds, time_machine
):
    def spend(amount):
        time_machine.shift(60)
        return refunds.register(amount, {"customer": "c-1"})

    refunds.save(small())
    time_machine.shift(-timedelta(days=2))
    spend(8)
    time_machine.shift(timedelta(days=2))
    refunds.save(small(budgets=[BY_CUSTOMER]))
    erase("--approval", spend(15)["id"])

    refunds.save(small(budgets=[{**BY_CUSTOMER, "per": "7d"}]))

    assert [spend(amount)["status"] for amount in (8, 7)] == ["pending", "approved"]
    assert len(set(Spend.objects.values_list("account", flat=True))) == 1


def test_an_inline_policy_keeps_only_whom_it_asks_and_the_rule_that_decided(erase, shop):
    cast.person("reviewer-2", "reviewers")
    when = {"path": "/data/name", "one_of": ["Émile"]}
    rules = [{"name": "barred", "when": [when], "then": "reject", "comment": "Émile is barred."}]
    stages = [cast.stage("group:reviewers", when=when), cast.stage("group:reviewers")]
    policy = {"stages": stages, "rules": rules, "reasons": ["Émile lies"]}
    approval = shop.register(policy=policy, draft={"data": {"name": "Émile"}})

    erase("--approval", approval["id"])

    after = shop.read(approval)
    assert "mile" not in str([after, shop.events(approval)])
    assert (after["decision"]["rule"], after["schedule"]) == ("barred", approval["schedule"])


def test_an_edited_fields_name_leaves_the_counts_and_the_totals_stay(erase, work, shop, reviewer):
    def edit(*names):
        approval = shop.register(draft={"data": dict.fromkeys(names, 1)}, editable=True)
        return reviewer.vote(approval, draft={"data": dict.fromkeys(names, 2)}).json()

    edit("amount")
    erase("--approval", edit("amount", "emile@example.com")["id"])

    for span in ("hour", "day"):
        counts = Tally.objects.filter(measure="fields", span=span).values_list("detail", "count")
        assert dict(counts) == {"/data/amount": 1, "": 2}


def test_while_storage_is_down_it_says_so_and_the_queue_finishes(erase, shop, monkeypatch):
    def fail(file):
        raise Unavailable("Down.")

    approval = shop.cancel(shop.register_with({"émile.txt": b"A note."})).json()
    [file] = approval["attachments"]
    with monkeypatch.context() as patch:
        patch.setattr(storage, "delete", fail)
        printed, code = erase("--approval", approval["id"])

    assert ("storage for files is unavailable" in printed, code) == (True, 1)
    assert (File.objects.get().name, shop.download(file).status_code) == ("", 404)
    drain_files()
    assert (folder_of(file).exists(), File.objects.exists()) == (False, False)


def test_what_people_typed_about_it_is_no_longer_kept_for_them(erase, shop, reviewer_1):
    approval, other = shop.cancel(shop.register(subjects=["customer:1"])).json(), shop.register()
    forms = KeptForms(reviewer_1.pk, "browser")
    keys = [
        forms.keep(KeptForm("Refund", f"/approvals/{approval['id']}", [("comment", "Hm.")])),
        forms.keep(KeptForm("Erase", "/admin/", [("subject", "Customer:1")])),
        forms.keep(KeptForm("Refund", f"/approvals/{other['id']}", [("comment", "Hm.")])),
    ]
    session = SessionStore()
    session.update({"bulk_decisions": [{"reasons": {approval["id"]: ""}, "kept": "Hm."}], "a": 1})
    session.create()

    erase("--subject", "customer:1")

    assert [bool(forms.find(key)) for key in keys] == [False, False, True]
    assert SessionStore(session.session_key).load() == {"a": 1}


def test_erasures_that_race_with_each_other_and_with_spending_refill_nothing(
    transactional_db, erase, refunds
):
    def spend():
        return refunds.register(5, {"customer": "c-1"}, subjects=["customer:1"])["status"]

    def forget():
        erasure.erase(erasure.Selection("customer:1"), SYSTEM, "Asked.")

    def apart(act):
        with closing(connection):
            return act()

    refunds.save(small(budgets=[BY_CUSTOMER]))
    first = [spend() for _ in range(3)]
    with ThreadPoolExecutor(4) as threads:
        later = list(threads.map(apart, [forget, forget, *[spend] * 4, forget, *[spend] * 4]))
    erase("--subject", "customer:1")

    assert [*first, *later].count("approved") == 6
    assert Event.objects.filter(type="approval.erased").count() == 6
