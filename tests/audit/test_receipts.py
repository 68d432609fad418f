import json
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import jwt
import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from waypost_client import BadReceipt, read_receipt, verify_receipt

from approvals import jsontext
from approvals.audit import keys as audit_keys
from approvals.audit import sealer
from approvals.models import Approval
from tests.support import cast
from tests.support.api import refusal
from tests.support.rules import small

REFUND = {"order": 1042, "amount": 120}
NOON = datetime(2030, 1, 7, 12, tzinfo=UTC)


@pytest.fixture
def keys(client):
    return client.get("/.well-known/jwks.json").json()


@pytest.fixture
def by_pyjwt(keys):
    def decode(receipt, **options):
        key = jwt.PyJWKSet.from_dict(keys)[jwt.get_unverified_header(receipt)["kid"]]
        return jwt.decode(receipt, key, algorithms=["ES256"], **options)

    return decode


@pytest.fixture
def approved(shop, reviewer):
    return lambda **fields: reviewer.vote(shop.register(**fields)).json()


def answer_for(api, approval):
    return api.get(f"/approvals/{approval['id']}/receipt")


def receipt_for(api, approval):
    return answer_for(api, approval).json()["receipt"]


def test_pyjwt_accepts_a_receipt_and_finds_exactly_the_documented_claims(
    shop, reviewer, by_pyjwt, settings, time_machine
):
    time_machine.move_to(NOON, tick=False)
    approval = shop.register_with({"a.txt": b"A note."}, draft={"data": REFUND}, valid_for="1h")
    decision = reviewer.vote(approval).json()["decision"]
    draft_json = '{"text":null,"format":"markdown","data":{"order":1042,"amount":120}}'

    answer = answer_for(shop, approval).json()

    assert list(answer) == ["receipt"]
    assert by_pyjwt(answer["receipt"], issuer=settings.WAYPOST_URL) == {
        "iss": settings.WAYPOST_URL,
        "sub": approval["id"],
        "jti": decision["decision_id"],
        "iat": NOON.timestamp(),
        "exp": NOON.timestamp() + 3600,
        "service": "shop",
        "policy": "default",
        "approved": True,
        "outcome": "approved",
        "decided_by": decision["decided_by"],
        "approvers": decision["approvers"],
        "rule": None,
        "attachments": [{"name": "a.txt", "sha256": sha256(b"A note.").hexdigest()}],
        "draft_json": draft_json,
        "draft_sha256": sha256(draft_json.encode()).hexdigest(),
    }


def test_it_expires_no_later_than_valid_for_however_late_it_is_fetched(
    shop, approved, by_pyjwt, keys, time_machine
):
    time_machine.move_to(NOON + timedelta(milliseconds=900), tick=False)
    approval = approved(valid_for=60)
    time_machine.move_to(NOON + timedelta(seconds=59.999), tick=False)
    receipt = receipt_for(shop, approval)
    expected = {"keys": keys, "policy": "default", "service": "shop", "data": None}

    assert by_pyjwt(receipt)["iat"] == NOON.timestamp()
    assert verify_receipt(receipt, **expected).expires_at == NOON + timedelta(seconds=60)
    time_machine.move_to(NOON + timedelta(seconds=60), tick=False)
    with pytest.raises(jwt.ExpiredSignatureError):
        by_pyjwt(receipt_for(shop, approval))
    with pytest.raises(BadReceipt, match="expired at 2030-01-07T12:01:00"):
        verify_receipt(receipt_for(shop, approval), **expected)


def test_without_valid_for_or_a_draft_it_has_no_expiry_and_the_text_null(shop, approved, by_pyjwt):
    claims = by_pyjwt(receipt_for(shop, approved(policy=cast.policy())))

    assert "exp" not in claims
    assert (claims["policy"], claims["draft_json"]) == (None, "null")
    assert claims["draft_sha256"] == sha256(b"null").hexdigest()


def test_it_has_the_edited_draft_with_every_digit(shop, reviewer, by_pyjwt):
    approval = shop.register(draft={"data": REFUND}, editable=True)
    data = '{"order":9007199254740993,"amount":12.50,"to":"Zoë"}'
    ballot = {"action": "approve", "draft_hash": approval["draft_hash"]}
    body = jsontext.dumps({**ballot, "draft": {"data": jsontext.Verbatim(data)}})
    reviewer.post(f"/approvals/{approval['id']}/votes", body.encode())

    assert by_pyjwt(receipt_for(shop, approval))["draft_json"].endswith(f'"data":{data}}}')


def test_a_rejection_a_cancellation_and_a_rule_s_decision_each_have_one(
    shop, reviewer, refunds, by_pyjwt
):
    refunds.save(rule := small())
    endings = [
        reviewer.vote(shop.register(), "reject").json(),
        shop.cancel(shop.register()).json(),
        refunds.register(),
    ]

    claims = [by_pyjwt(receipt_for(shop, each)) for each in endings]

    assert [(each["approved"], each["outcome"], each["rule"]) for each in claims] == [
        (False, "rejected", None),
        (False, "cancelled", None),
        (True, "approved", rule["name"]),
    ]


def test_a_pending_approval_has_none(shop):
    assert refusal(answer_for(shop, shop.register())) == (409, "still_pending")


@pytest.mark.django_db(transaction=True)
def test_an_erased_approval_has_none(shop, approved):
    approval = approved(draft={"data": REFUND})

    call_command("erase", "--approval", approval["id"], "--reason", "The customer asked.")

    assert refusal(answer_for(shop, approval)) == (410, "erased")


@pytest.mark.parametrize("is_sealed", [False, True])
def test_a_draft_that_was_changed_in_the_database_is_not_signed(shop, approved, is_sealed):
    approval = approved(draft={"data": REFUND})
    if is_sealed:
        sealer.catch_up()
    assert answer_for(shop, approval).status_code == 200

    Approval.objects.update(draft={**approval["draft"], "data": {**REFUND, "amount": 9000}})

    assert refusal(answer_for(shop, approval)) == (409, "record_altered")


def test_a_decision_of_an_earlier_release_has_one(shop, approved, by_pyjwt):
    approval = approved()
    newer = ("rule", "reason", "attachments")
    older = {name: value for name, value in approval["decision"].items() if name not in newer}
    Approval.objects.update(decision_text=jsontext.dumps(older))
    sealer.catch_up()

    claims = by_pyjwt(receipt_for(shop, approval))

    assert (claims["rule"], claims["attachments"]) == (None, [])


@pytest.mark.parametrize("filler", ["é", "\\"])
def test_a_draft_fits_up_to_64_kb_and_then_comes_beside_the_receipt(
    shop, approved, by_pyjwt, keys, filler
):
    room = 65_536 - len('{"text":"","format":"markdown","data":1}')
    text = filler * (room // 2)
    fits, too_large = (approved(draft={"text": text, "data": data}) for data in (1, 10))
    expected = {"keys": keys, "policy": "default", "service": "shop"}

    assert len(by_pyjwt(receipt := receipt_for(shop, fits))["draft_json"].encode()) == 65_536
    assert verify_receipt(receipt, data=1, **expected).draft.text == text
    answer = answer_for(shop, too_large).json()
    assert by_pyjwt(answer["receipt"])["draft_json"] is None
    assert json.loads(answer["draft_json"]) == too_large["draft"]
    assert verify_receipt(**answer, data=10, **expected).draft.text == text


def test_it_writes_nothing_and_costs_the_same_few_queries_however_long_the_trail(
    shop, reviewer, approved
):
    short, long = approved(), approved()
    for number in range(10):
        reviewer.post(f"/approvals/{long['id']}/comments", {"comment": f"Note {number}"})
    sealer.catch_up()

    def queries_for(approval):
        with CaptureQueriesContext(connection) as captured:
            receipt_for(shop, approval)
        return [query["sql"].split()[0] for query in captured]

    assert (queries := queries_for(long)) == queries_for(short)
    assert (set(queries), len(queries) <= 13) == ({"SELECT"}, True)


def test_receipts_outlive_a_rotation_for_as_long_as_their_key_is_listed(
    shop, approved, settings, client
):
    approval = approved()

    def stage(*secrets):
        settings.WAYPOST_SIGNING_KEYS = list(secrets)
        return receipt_for(shop, approval), client.get("/.well-known/jwks.json").json()

    def jti_of(receipt, keys):
        return verify_receipt(receipt, keys=keys, policy="default", service="shop", data=None).jti

    old, at_first = stage()
    still_old, announced = stage(settings.SECRET_KEY, "new")
    new, rotated = stage("new", settings.SECRET_KEY)
    _, withdrawn = stage("new")

    accepted = [(still_old, at_first), (new, announced), (old, rotated), (new, withdrawn)]
    assert {jti_of(*pair) for pair in accepted} == {approval["decision"]["decision_id"]}
    for pair in [(new, at_first), (old, withdrawn)]:
        with pytest.raises(BadReceipt, match="rotated"):
            jti_of(*pair)


def test_the_key_that_signs_seals_cannot_sign_a_receipt(shop, approved, keys, by_pyjwt):
    claims, signing = by_pyjwt(receipt_for(shop, approved())), audit_keys.signing()
    header = {"kid": signing.for_seals.kid}
    forgeries = [
        jwt.encode(claims, signing.seal_key, "EdDSA", header),
        jwt.encode(claims, signing.for_receipts.private_key, "ES256", header),
    ]

    for forged, code in zip(forgeries, ["bad_signature", "unknown_key"], strict=True):
        with pytest.raises(BadReceipt) as raised:
            read_receipt(forged, keys)
        assert raised.value.code == code


def test_it_has_the_draft_that_the_decision_left_out_for_its_target(shop, approved, google, keys):
    target = {"type": "cloud_workflows", "url": google.create_callback().url}
    approval = approved(draft={"text": "x" * 300_000, "data": REFUND}, target=target)

    answer = answer_for(shop, approval).json()

    assert approval["decision"]["draft_omitted"]
    assert verify_receipt(**answer, keys=keys, policy="default", service="shop", data=REFUND)
