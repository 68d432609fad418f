"""What `verify_receipt` accepts and refuses."""

import json
import pickle
from base64 import urlsafe_b64encode
from decimal import Decimal
from hashlib import sha256

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st
from jwt.algorithms import ECAlgorithm
from waypost_client import BadReceipt, calls, exact, read_receipt, verify_receipt
from waypost_client.exchanging import exactly
from waypost_client.testing import FakeWaypost

from tests.support.seeded import seeded

REFUND = {"order": 1042, "amount": 120}
NOTE = sha256(b"A note.").hexdigest()


class Case:
    """An approved refund, and a receiver that expects it."""

    def __init__(self, verdict="approve", **fields):
        fake = FakeWaypost(service="shop")
        fields = {"policy": "refunds", "draft": {"data": REFUND}, **fields}
        with fake.client() as client:
            approval = client.perform(exactly(calls.register)("Refund", key="k", **fields))
            getattr(fake, verdict)(approval)
            self.receipt, self.draft_json = client.receipt(approval), client.draft_json(approval)
        self.keys = fake.keys

    def verdict(self, **changes):
        expected = {"keys": self.keys, "policy": "refunds", "service": "shop", "data": REFUND}
        try:
            verify_receipt(**{"receipt": self.receipt, **expected, **changes})
        except BadReceipt as refusal:
            return refusal.code
        return "accepted"


def encoded(value):
    return urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


@pytest.fixture(scope="module")
def refund():
    return Case(attachments=[("a.txt", b"A note.")], draft={"text": "Sorry.", "data": REFUND})


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, "accepted"),
        ({"policy": " Refunds ", "service": "SHOP"}, "accepted"),
        ({"policy": "payouts"}, "wrong_policy"),
        ({"policy": None}, "wrong_policy"),
        ({"service": "billing"}, "wrong_service"),
        ({"service": None}, "wrong_service"),
        ({"issuer": "http://Waypost.invalid/"}, "accepted"),
        ({"issuer": "http://staging.invalid"}, "wrong_issuer"),
        ({"issuer": ""}, "wrong_issuer"),
        ({"data": {"amount": 120.0, "order": 1042}}, "accepted"),
        ({"data": {**REFUND, "to": None}}, "wrong_data"),
        ({"data": {"amount": 120}}, "wrong_data"),
        ({"data": None}, "wrong_data"),
        ({"data": {**REFUND, "amount": float("nan")}}, "wrong_data"),
        ({"data": {**REFUND, "amount": {120}}}, "wrong_data"),
        ({"text": "Sorry."}, "accepted"),
        ({"text": ""}, "wrong_text"),
        ({"attachments": {"a.txt": NOTE.upper()}}, "accepted"),
        ({"attachments": [("a.txt", NOTE)]}, "accepted"),
        ({"attachments": {"b.txt": NOTE}}, "wrong_attachments"),
        ({"attachments": {"a.txt": "0" * 64}}, "wrong_attachments"),
        ({"attachments": {}}, "wrong_attachments"),
        ({"attachments": 7}, "wrong_attachments"),
        ({"draft_json": {"data": REFUND}}, "wrong_draft"),
        ({"draft_json": b"\xff"}, "wrong_draft"),
        ({"draft_json": '{"data":{"amount":1}}', "data": {"amount": 1}}, "wrong_draft"),
    ],
)
def test_it_is_accepted_only_for_what_was_approved(refund, changes, verdict):
    assert refund.verdict(**changes) == verdict


@pytest.mark.parametrize(
    ("data", "ending"),
    [
        ({"to": {"iban": "DE2"}, "amount": 120.0}, "It differs at '/to/iban'."),
        ({"to": {"iban": "DE1"}}, "It differs at '/amount'."),
        ({"to": {"iban": "DE1"}, "amount": 120, "a/b": None}, "It differs at '/a~1b'."),
        (None, "that was approved."),
    ],
)
def test_other_data_is_refused_with_the_field_that_differs(data, ending):
    case = Case(draft={"data": {"amount": 120, "to": {"iban": "DE1"}}})

    with pytest.raises(BadReceipt) as refusal:
        verify_receipt(case.receipt, keys=case.keys, policy="refunds", service="shop", data=data)

    assert str(refusal.value).endswith(ending)


@pytest.mark.parametrize(
    ("approved", "given", "verdict"),
    [
        ("12.50", 12.5, "accepted"),
        ("12.5", Decimal("12.500"), "accepted"),
        ("1e2", 100, "accepted"),
        ("9007199254740993", 9007199254740993, "accepted"),
        ("9007199254740993", 9007199254740992, "wrong_data"),
        ("9007199254740993", float(9007199254740993), "wrong_data"),
        ("100.000000000000001", 100.0, "wrong_data"),
        ("1", True, "wrong_data"),
        ("false", 0, "wrong_data"),
        ('"120"', 120, "wrong_data"),
        ("[1, 2]", [2, 1], "wrong_data"),
    ],
)
def test_values_compare_exactly(approved, given, verdict):
    assert Case(draft={"data": [exact.loads(approved)]}).verdict(data=[given]) == verdict


@pytest.mark.parametrize("name", ["policy", "service", "data"])
def test_no_check_is_skipped_by_leaving_it_out(refund, name):
    expected = {"policy": "refunds", "service": "shop", "data": REFUND}
    del expected[name]

    with pytest.raises(TypeError, match=name):
        verify_receipt(refund.receipt, keys=refund.keys, **expected)


def test_an_inline_policy_cannot_pass_for_a_named_one():
    inline = Case(policy={"stages": [{"reviewers": ["user:accomplice-1"]}]})

    verdicts = [inline.verdict(policy=name) for name in (None, "refunds", "inline", "")]

    assert verdicts == ["accepted", *["wrong_policy"] * 3]


def test_a_draft_of_only_text_needs_that_text():
    letter = Case(draft="Dear customer")

    verdicts = [letter.verdict(data=None, text=text) for text in ("Dear customer", "Dear", None)]

    assert verdicts == ["accepted", "wrong_text", "wrong_text"]


def test_an_approval_without_a_draft_allows_no_data():
    blank = Case(draft=None)

    assert (blank.verdict(data=None), blank.verdict(data={})) == ("accepted", "wrong_data")


@pytest.mark.parametrize("verdict", ["reject", "expire"])
def test_a_refusal_can_be_read_but_allows_nothing(verdict):
    refused = Case(verdict)

    assert read_receipt(refused.receipt, refused.keys)["approved"] is False
    assert refused.verdict() == "not_approved"


def test_a_large_draft_counts_only_if_it_is_the_signed_one():
    large = Case(draft={"text": "x" * 70_000, "data": REFUND})
    saved, raised = f"\ufeff{large.draft_json}\r\n".encode(), {**REFUND, "amount": 900}

    assert large.verdict() == "draft_needed"
    assert large.verdict(draft_json=saved) == "accepted"
    assert large.verdict(draft_json=large.draft_json.encode("utf-16")) == "accepted"
    assert large.verdict(draft_json=saved, data=raised) == "wrong_data"
    assert large.verdict(draft_json=saved.replace(b"120", b"900"), data=raised) == "wrong_draft"


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig", "utf-16"])
def test_a_receipt_and_keys_may_come_as_they_were_saved(refund, encoding):
    texts = {"receipt": f" {refund.receipt}\r\n", "keys": json.dumps(refund.keys, indent=2)}
    saved = {name: text.encode(encoding) if encoding else text for name, text in texts.items()}

    assert refund.verdict(**saved) == "accepted"


@pytest.mark.parametrize(
    "keys",
    [None, "", "jwks.json", b"\xff", [], {"keys": [1]}, {"keys": [{"crv": "P-256", "kid": "k"}]}],
)
def test_keys_that_are_no_key_set_are_named_as_the_cause(refund, keys):
    assert refund.verdict(keys=keys) == "bad_keys"


def test_another_installation_s_receipt_has_an_unknown_key(refund):
    assert refund.verdict(receipt=Case().receipt) == "unknown_key"
    assert refund.verdict(keys={"keys": []}) == "unknown_key"


def test_forgeries_are_refused(refund):
    [public], claims = refund.keys["keys"], read_receipt(refund.receipt, refund.keys)
    header, payload, signature = refund.receipt.split(".")
    named, own_key = {"kid": public["kid"]}, ec.generate_private_key(ec.SECP256R1())
    with_own_key = {**named, "jwk": ECAlgorithm.to_jwk(own_key.public_key(), as_dict=True)}
    forgeries = [
        jwt.encode(claims, None, "none", named),
        jwt.encode(claims, public["x"] + public["y"], "HS256", named),
        jwt.encode(claims, own_key, "ES256", with_own_key),
        f"{header}.{encoded({**claims, 'jti': 'another'})}.{signature}",
        f"{header}.{payload}.",
        f"{header}.{payload}.{'A' * 86}",
    ]

    assert [refund.verdict(receipt=each) for each in forgeries] == ["bad_signature"] * 6


@pytest.mark.parametrize(
    "junk",
    [
        *(None, "", " ", 7, b"\xff", "é.é.é", "\ud800", "..", "a.b", "W10.W10.", {"receipt": ""}),
        *(f"{encoded(header)}.e30.AAAA" for header in (["alg"], "alg", 1, {"alg": []})),
        pytest.param("a" * 2_000_000, id="too long"),
    ],
    ids=ascii,
)
def test_junk_is_malformed(refund, junk):
    assert refund.verdict(receipt=junk) == "malformed"


@pytest.mark.parametrize("claims", [{}, {"approved": True, "outcome": "approved", "exp": "never"}])
def test_something_else_that_a_listed_key_signed_is_malformed(refund, claims):
    key = ec.generate_private_key(ec.SECP256R1())
    keys = {"keys": [{**ECAlgorithm.to_jwk(key.public_key(), as_dict=True), "kid": "k"}]}
    signed = jwt.encode(claims, key, "ES256", {"kid": "k"})

    assert refund.verdict(receipt=signed, keys=keys) == "malformed"


@seeded(200)
@given(st.data())
def test_no_changed_character_is_accepted_or_raises_another_error(refund, data):
    at = data.draw(st.integers(0, len(refund.receipt) - 1))
    other = data.draw(st.sampled_from("Aaw09-_.=é").filter(lambda each: each != refund.receipt[at]))

    verdict = refund.verdict(receipt=refund.receipt[:at] + other + refund.receipt[at + 1 :])

    assert verdict in ("malformed", "unknown_key", "bad_signature")


def test_a_refusal_keeps_its_code_between_processes():
    copy = pickle.loads(pickle.dumps(BadReceipt("Too old.", "expired")))

    assert (str(copy), copy.code) == ("Too old.", "expired")
