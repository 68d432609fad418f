"""One table of a real server's receipts, which both clients must judge alike."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import asdict
from hashlib import sha256
from uuid import uuid4

import httpx
import pytest
from joserfc import jws
from joserfc.jwk import ECKey, OctKey
from waypost_client import BadReceipt, Client, exact, verify_receipt

from tests.support import cast
from tests.support.node import TYPESCRIPT, Project, node_for

pytestmark = pytest.mark.sqlite

PAID = '{"id": 9007199254740993, "amount": 12.50, "to": ["né", 1]}'
LARGE = {"note": "é" * 40_000}
FILE = sha256(b"kettle,120").hexdigest()
OTHER_KEY = ECKey.generate_key("P-256", auto_kid=True)


def paid(old, new):
    assert old in PAID
    return {"data": exact.loads(PAID.replace(old, new))}


def with_part(call, index, change):
    parts = call["receipt"].split(".")
    changed = json.loads(urlsafe_b64decode(parts[index] + "==")) | change
    parts[index] = urlsafe_b64encode(json.dumps(changed).encode()).decode().rstrip("=")
    return {"receipt": ".".join(parts)}


def signed_again(call, key, **header):
    old = jws.extract_compact(call["receipt"].encode())
    header = old.protected | header
    return {"receipt": jws.serialize_compact(header, old.payload, key, [header["alg"]])}


def not_a_receipt(payload):
    header = {"alg": "ES256", "kid": OTHER_KEY.kid}
    keys = {"keys": [OTHER_KEY.as_dict(private=False)]}
    return {"receipt": jws.serialize_compact(header, payload, OTHER_KEY), "keys": keys}


def with_keys(call, *others):
    return {"keys": {"keys": [*others, *call["keys"]["keys"]]}}


# The approval, what differs from the call that it allows, and the code. None means that it passes.
CASES = {
    "as approved": ("refund", {}, None),
    "12.5 for 12.50": ("refund", paid("12.50", "12.5"), None),
    "an exponent": ("refund", paid("12.50", "1.25e1"), None),
    "1.0 for 1": ("refund", paid("1]", "1.0]"), None),
    "fields in another order": (
        "refund",
        lambda call: {"data": dict(reversed(call["data"].items()))},
        None,
    ),
    "a rounded id": ("refund", paid("993", "992"), "wrong_data"),
    "a far digit": ("refund", paid("12.50", "12.5000000000000000000001"), "wrong_data"),
    "a number as text": ("refund", paid("12.50", '"12.50"'), "wrong_data"),
    "true for 1": ("refund", paid("1]", "true]"), "wrong_data"),
    "a list in another order": ("refund", paid('"né", 1', '1, "né"'), "wrong_data"),
    "a decomposed accent": ("refund", paid("é", "e\u0301"), "wrong_data"),
    "half of a surrogate pair": ("refund", paid("é", "\\ud800"), "wrong_data"),
    "a further field": ("refund", paid("{", '{"fee": null, '), "wrong_data"),
    "a field named __proto__": ("refund", paid("{", '{"__proto__": {}, '), "wrong_data"),
    "no data": ("refund", {"data": None}, "wrong_data"),
    "the reviewer's edit": ("edited", {"data": {"amount": 60}}, None),
    "what was asked before the edit": ("edited", {}, "wrong_data"),
    "no draft": ("empty", {}, None),
    "data for no draft": ("empty", {"data": {}}, "wrong_data"),
    "a rejection": ("rejected", {}, "not_approved"),
    "too late": ("expired", {}, "expired"),
    "another service": ("refund", {"service": "billing"}, "wrong_service"),
    "no service": ("refund", {"service": None}, "wrong_service"),
    "another policy": ("refund", {"policy": "payouts"}, "wrong_policy"),
    "an inline policy": ("inline", {}, None),
    "an inline policy for a named one": ("inline", {"policy": "default"}, "wrong_policy"),
    "a named policy for an inline one": ("refund", {"policy": None}, "wrong_policy"),
    "names as people type them": ("refund", {"service": " Shop ", "policy": "DEFAULT\n"}, None),
    "a policy that only looks alike": ("refund", {"policy": "\uff44efault"}, "wrong_policy"),
    "its issuer": ("refund", lambda call: {"issuer": f"{call['issuer'].upper()}/"}, None),
    "any issuer": ("refund", {"issuer": None}, None),
    "another issuer": ("refund", {"issuer": "https://staging.example"}, "wrong_issuer"),
    "the text beside the data": ("refund", {"text": "Sorry."}, None),
    "another text beside the data": ("refund", {"text": ""}, "wrong_text"),
    "a text": ("text", {"text": "Sorry."}, None),
    "another text": ("text", {"text": "Sorry. "}, "wrong_text"),
    "a text that is not given": ("text", {}, "wrong_text"),
    "its file": ("refund", {"attachments": {"items.csv": FILE.upper()}}, None),
    "its file as a pair": ("refund", {"attachments": [["items.csv", FILE]]}, None),
    "its file twice": ("refund", {"attachments": [["items.csv", FILE]] * 2}, "wrong_attachments"),
    "another file": ("refund", {"attachments": {"items.csv": "0" * 64}}, "wrong_attachments"),
    "no file": ("refund", {"attachments": {}}, "wrong_attachments"),
    "names without digests": ("refund", {"attachments": ["items.csv"]}, "wrong_attachments"),
    "a null digest": ("refund", {"attachments": {"items.csv": None}}, "wrong_attachments"),
    "a large draft": ("large", {}, None),
    "a large draft from a file": (
        "large",
        lambda call: {"draft_json": f"\ufeff{call['draft_json']}\r\n"},
        None,
    ),
    "a large draft that is not given": ("large", {"draft_json": None}, "draft_needed"),
    "a large draft, parsed": ("large", {"draft_json": {"data": LARGE}}, "wrong_draft"),
    "another large draft": ("large", {"draft_json": '{"data": 1}', "data": 1}, "wrong_draft"),
    "other data than the large draft's": ("large", {"data": {"note": "é"}}, "wrong_data"),
    "a draft in place of its own": ("refund", {"draft_json": "null", "data": None}, "wrong_draft"),
    "keys as text": ("refund", lambda call: {"keys": f"\ufeff{json.dumps(call['keys'])}\n"}, None),
    "a retired key": ("refund", lambda c: with_keys(c, OTHER_KEY.as_dict(private=False)), None),
    "a broken key": ("refund", lambda c: with_keys(c, {"crv": "P-256", "kid": "a"}), "bad_keys"),
    "no keys": ("refund", {"keys": {"keys": []}}, "unknown_key"),
    "an address for keys": ("refund", {"keys": "https://waypost.example/jwks.json"}, "bad_keys"),
    "one key for a set": ("refund", lambda call: {"keys": call["keys"]["keys"][0]}, "bad_keys"),
    "from a file": ("refund", lambda call: {"receipt": f"\ufeff{call['receipt']}\r\n"}, None),
    "no receipt": ("refund", {"receipt": None}, "malformed"),
    "an empty receipt": ("refund", {"receipt": ""}, "malformed"),
    "the whole answer": ("refund", lambda c: {"receipt": {"receipt": c["receipt"]}}, "malformed"),
    "not base64": ("refund", {"receipt": "a.b.c"}, "malformed"),
    "four parts": ("refund", lambda call: {"receipt": f"{call['receipt']}.AA"}, "malformed"),
    "over 1 MB": ("refund", lambda call: {"receipt": call["receipt"] + " " * 2**20}, "malformed"),
    "cut short": ("refund", lambda call: {"receipt": call["receipt"][:-6]}, "bad_signature"),
    "a no made a yes": (
        "rejected",
        lambda call: with_part(call, 1, {"approved": True, "outcome": "approved"}),
        "bad_signature",
    ),
    "no algorithm": ("refund", lambda call: with_part(call, 0, {"alg": "none"}), "bad_signature"),
    "a shared secret": (
        "refund",
        lambda call: signed_again(call, OctKey.generate_key(256), alg="HS256"),
        "bad_signature",
    ),
    "another key under our id": ("refund", lambda c: signed_again(c, OTHER_KEY), "bad_signature"),
    "a key of its own": (
        "refund",
        lambda call: signed_again(call, OTHER_KEY, kid="own", jwk=OTHER_KEY.as_dict(private=False)),
        "unknown_key",
    ),
    "the id of the seals' key": (
        "refund",
        lambda call: with_part(call, 0, {"kid": call["keys"]["keys"][1]["kid"]}),
        "unknown_key",
    ),
    "another kind of token": ("refund", not_a_receipt('{"sub": "finance-1"}'), "malformed"),
    "a signed list": ("refund", not_a_receipt("[]"), "malformed"),
}


@pytest.fixture(scope="module")
def calls(site):
    """The arguments of each case."""
    keys = httpx.get(f"{site.url}/.well-known/jwks.json").json()
    with Client(site.url, site.shop.token) as client:

        def decided(draft=None, vote=None, **fields):
            body = exact.dumps({"key": uuid4().hex, "title": "Refund", "draft": draft, **fields})
            approval = site.shop.post("/approvals", body.encode()).json()
            site.reviewer.vote(approval, **vote or {})
            return {
                "receipt": client.receipt(approval["id"]),
                "draft_json": client.draft_json(approval["id"]),
                "keys": keys,
                "issuer": site.url,
                "service": "shop",
                "policy": None if "policy" in fields else "default",
                "data": (draft or {}).get("data"),
            }

        file = client.upload(b"kettle,120", name="items.csv")
        refund = {"text": "Sorry.", "data": exact.loads(PAID)}
        edit = {"draft": {"data": {"amount": 60}}}
        allowed = {
            "refund": decided(refund, attachments=[file.id], valid_for="1h"),
            "edited": decided({"data": {"amount": 120}}, edit, editable=True),
            "empty": decided(),
            "rejected": decided(refund, {"action": "reject", "comment": "No."}),
            "expired": decided(refund, valid_for=0.001),
            "inline": decided(refund, policy=cast.policy()),
            "text": decided({"text": "Sorry."}),
            "large": decided({"data": LARGE}),
        }
    return {
        name: allowed[approval] | (change(allowed[approval]) if callable(change) else change)
        for name, (approval, change, _) in CASES.items()
    }


def in_python(call):
    """The code, or what judge.ts prints for a receipt that passes."""
    try:
        read = verify_receipt(**call)
    except BadReceipt as error:
        return error.code
    times = [time and time.timestamp() for time in (read.decided_at, read.expires_at)]
    about = [read.jti, read.approval_id, read.issuer, read.service, read.policy]
    return [*about, read.decided_by.id, list(read.approvers), read.rule, *times, asdict(read.draft)]


def test_both_clients_pass_and_refuse_the_same_receipts_with_the_same_codes(calls, tmp_path):
    (file := tmp_path / "calls.json").write_text(exact.dumps(calls))
    printed = Project(TYPESCRIPT).run(node_for(TYPESCRIPT), "test/support/judge.ts", file)
    verdicts = exact.loads(printed)

    codes = {name: each if isinstance(each, str) else None for name, each in verdicts.items()}
    assert codes == {name: code for name, (_, _, code) in CASES.items()}
    assert verdicts == {name: in_python(call) for name, call in calls.items()}
