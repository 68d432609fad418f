"""Each block of docs/receipts.md."""

import json
import sqlite3
from contextlib import closing

import pytest
from waypost_client import BadReceipt, Client
from waypost_client.testing import FakeWaypost

from tests.support.printed import block

PAGE = "docs/receipts.md"
REFUND = {"order": 1042, "amount": "120.00", "currency": "EUR"}


def test_an_agent_is_paid_once_and_only_what_was_approved(monkeypatch, tmp_path):
    fake = FakeWaypost(lambda approval: fake.approve(approval), service="shop")
    monkeypatch.setattr("waypost_client.Client", fake.client)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "waypost-keys.json").write_text(json.dumps(fake.keys))
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(block(PAGE, "CREATE TABLE", "sql"))
        names = {"database": database}
        exec(block(PAGE, "def pay"), names)

        exec(agent := block(PAGE, "waypost.ask"), names)

        with pytest.raises(sqlite3.IntegrityError):
            exec(agent, names)
        with pytest.raises(BadReceipt, match="not the data"):
            names["pay"]({**REFUND, "order": 1043}, fake.client().receipt(names["decision"]))
        paid = database.execute("SELECT * FROM refunds").fetchall()
    assert paid == [(names["decision"].decision_id, *REFUND.values())]


def test_pyjwt_fetches_a_real_server_s_keys_and_accepts_only_an_approval(site):
    code, names = block(PAGE, "PyJWKClient"), {}
    code = code.replace("https://waypost.example.com", site.url).replace('"refunds"', '"default"')
    exec(code, names)
    approved, rejected = (
        site.reviewer.vote(site.shop.register(draft={"data": REFUND}), action).json()
        for action in ("approve", "reject")
    )

    with Client(site.url, site.shop.token) as waypost:
        accepted = names["approved_refund"](waypost.receipt(approved["id"]))
        with pytest.raises(PermissionError):
            names["approved_refund"](waypost.receipt(rejected["id"]))

    assert accepted == (approved["decision"]["decision_id"], REFUND)
