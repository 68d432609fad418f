"""The client's verifier, against the evidence that the server makes."""

import json
from base64 import b64encode
from copy import deepcopy
from string import ascii_letters, digits

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from waypost_client import BadEvidence, verify_evidence

from approvals.audit import keys, sealer, signatures
from approvals.models import Approval
from approvals.models.events import SYSTEM
from tests.support.rules import small

NO_CONTENT = {"salt": None, "data": None, "record": None}
sweep = settings(max_examples=300, deadline=None, database=None)


def with_events(file, events):
    return {**file, "events": events}


def signed_again(file):
    """So that only the checks of the trail stand in the way."""
    body = "".join(file["seal"].splitlines(keepends=True)[:3])
    positions = " ".join(str(each["position"]) for each in file["events"])
    text = f"{file['format']}\n{file['approval_id']}\n{file['issued_at']}\n{body}{positions}\n"
    return {**file, "signature": signatures.signature_of(text)}


def instead_of(value):
    """Any other value, and often one that is very like it."""
    others = st.none() | st.booleans() | st.integers(-2, 40) | st.text(max_size=3) | st.just([])
    if isinstance(value, str):
        letters = st.sampled_from(["", *ascii_letters, *digits, *'+/= \n"é\ud800'])
        near = st.builds(
            lambda at, cut, new: value[:at] + new + value[at + cut :],
            *(st.integers(0, len(value)), st.integers(0, 1), letters),
        )
    elif isinstance(value, list):
        near = st.permutations(value) | st.sampled_from([value[1:], value[:-1], value + value[:1]])
        near |= instead_of(value[0]).map(lambda first: [first, *value[1:]])
    else:
        near = st.just("" if value is None else float(value))
    either = st.integers(0, 3).flatmap(lambda choice: near if choice else others)
    return either.filter(lambda other: repr(other) != repr(value))


def test_it_gives_the_whole_trail_as_the_api_shows_it(paid, shop, evidence_of, jwks):
    file = evidence_of(paid)

    proved = verify_evidence(file, keys=jwks)

    assert [(each.id, each.type, vars(each.actor), each.data) for each in proved.events] == [
        (each["id"], each["type"], each["actor"], each["data"]) for each in shop.events(paid)
    ]
    assert (proved.approval_id, proved.outcome) == (paid["id"], "approved")
    assert proved.last("approval.decided").record["decision"] == shop.read(paid)["decision"]
    assert verify_evidence(json.dumps(file), keys=jwks) == proved
    assert verify_evidence(json.dumps(file, indent=4).encode("utf-16"), keys=jwks) == proved
    with pytest.raises(TypeError, match="outcome"):
        bool(proved)


@pytest.mark.parametrize("erased", [False, True])
def test_any_change_to_an_event_is_refused_and_names_it(paid, evidence_of, jwks, erase, erased):
    if erased:
        erase(paid)
    file = evidence_of(paid)

    @sweep
    @given(st.integers(1, len(file["events"])), st.sampled_from(list(file["events"][0])), st.data())
    def check(place, field, data):
        changed = deepcopy(file)
        event = changed["events"][place - 1]
        event[field] = data.draw(instead_of(event[field]))
        with pytest.raises(BadEvidence, match=f"^Event {place} "):
            verify_evidence(changed, keys=jwks)

    check()


def test_any_change_to_another_field_is_refused(paid, evidence_of, jwks):
    file = evidence_of(paid)

    @sweep
    @given(st.sampled_from(sorted(file.keys() - {"events"})), st.data())
    def check(field, data):
        with pytest.raises(BadEvidence) as caught:
            verify_evidence({**file, field: data.draw(instead_of(file[field]))}, keys=jwks)
        assert caught.value.code == ("malformed" if field == "format" else "altered")

    check()


def test_any_other_list_of_genuine_events_is_refused(paid, shop, evidence_of, jwks):
    other = shop.register()
    shop.cancel(other)
    strangers, file = evidence_of(other)["events"], evidence_of(paid)
    own = file["events"]

    @sweep
    @given(st.integers(0, 6), st.lists(st.sampled_from(own + strangers), max_size=3), st.booleans())
    def check(kept, inserted, with_the_rest):
        events = own[:kept] + inserted + (own[kept + 1 :] if with_the_rest else [])
        assume(events != own)
        with pytest.raises(BadEvidence, match=r"Event \d"):
            verify_evidence(with_events(file, events), keys=jwks)

    check()


def test_it_says_what_is_wrong_with_the_list(paid, shop, evidence_of, jwks):
    [stranger], file = evidence_of(shop.register())["events"], evidence_of(paid)
    own = file["events"]

    for events, fault in [
        (own[1:], r"Event 1 \(approval.edited\) is number 2 of its trail, where 1 is due"),
        (own[:2] + own[3:], r"Event 3 \(approval.decided\) is number 4 .* missing"),
        (own + own[-1:], r"Event 7 \(delivery.acknowledged\) is repeated"),
        ([stranger, *own[1:]], r"Event 1 \(approval.registered\) is not of the approval"),
        ([], "Event 1 must be approval.registered"),
    ]:
        with pytest.raises(BadEvidence, match=fault):
            verify_evidence(signed_again(with_events(file, events)), keys=jwks)
    with pytest.raises(BadEvidence, match=r"Event 5 \(approval.redeemed\) is not the last"):
        verify_evidence(with_events(file, own[:-1]), keys=jwks)


def test_the_salt_cannot_take_in_the_start_of_the_data(paid, evidence_of, jwks):
    vote = (file := evidence_of(paid))["events"][2]
    vote.update(salt=vote["salt"] + b"{".hex(), data=vote["data"][1:])

    with pytest.raises(BadEvidence, match=r"Event 3 \(approval.voted\) has no valid salt"):
        verify_evidence(file, keys=jwks)


def test_a_field_that_nothing_proves_is_refused(paid, evidence_of, jwks):
    file = evidence_of(paid)
    noted = [*file["events"][:-1], {**file["events"][-1], "note": "Paid twice"}]

    for changed, fault in [
        (
            {**file, "outcome": "rejected"},
            "The evidence has a field that nothing proves: 'outcome'",
        ),
        (with_events(file, noted), "Event 6 has a field that nothing proves: 'note'"),
        ('{"approval_id": "another", ' + json.dumps(file)[1:], "appears twice"),
        (json.dumps(file)[:-9], "not JSON"),
        (b"\xff\x00\xfe", "not JSON"),
        (jwks, "not evidence"),
    ]:
        with pytest.raises(BadEvidence, match=fault):
            verify_evidence(changed, keys=jwks)


def test_a_key_that_is_not_given_is_not_called_tampering(paid, evidence_of, erase, settings):
    settings.WAYPOST_SIGNING_KEYS = [old := "old" * 20]
    erase(paid)
    before = evidence_of(paid)
    settings.WAYPOST_SIGNING_KEYS = [new := "new" * 20, old]
    after, both = evidence_of(paid), keys.jwks()
    settings.WAYPOST_SIGNING_KEYS = [new]

    assert verify_evidence(before, keys=both).events == verify_evidence(after, keys=both).events
    with pytest.raises(BadEvidence, match=r"^The evidence names a key that is not among") as caught:
        verify_evidence(before, keys=keys.jwks())
    assert caught.value.code == "unknown_key"
    with pytest.raises(BadEvidence, match=r"^Event 7 \(approval.erased\) names a key"):
        verify_evidence(after, keys=keys.jwks())


def test_erasure_leaves_who_decided_what(paid, evidence_of, jwks, erase):
    erase(paid)

    proved = verify_evidence(file := evidence_of(paid), keys=jwks)

    assert [each.erased for each in proved.events] == [True] * 6 + [False]
    assert (proved.outcome, proved.last("approval.voted").actor.id) == ("approved", "reviewer-1")
    assert [word for word in ("Refund", "Dear", "Half", "invoice") if word in str(file)] == []


def test_an_erased_trail_verifies_in_a_restarted_log(paid, evidence_of, jwks, erase):
    erase(paid)
    sealer.restart(SYSTEM, "A backup was restored.")

    assert verify_evidence(evidence_of(paid), keys=jwks).last("approval.erased")


def test_content_cannot_be_passed_off_as_erased(paid, evidence_of, jwks, erase):
    whole = evidence_of(paid)
    erase(paid)

    for file, place in [*((whole, place) for place in range(1, 7)), (evidence_of(paid), 7)]:
        changed = deepcopy(file)
        changed["events"][place - 1].update(NO_CONTENT)
        with pytest.raises(BadEvidence, match=f"^Event {place} .* no erasure follows"):
            verify_evidence(changed, keys=jwks)


def test_an_erasure_that_waypost_did_not_sign_is_refused(
    paid, evidence_of, jwks, erase, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(signatures, "signature_of", lambda text: b64encode(bytes(64)).decode())
        erase(paid)
    monkeypatch.setattr("approvals.audit.approval_checks.refuse_if_altered", lambda id: None)

    with pytest.raises(BadEvidence, match=r"Event 7 \(approval.erased\) was not signed"):
        verify_evidence(evidence_of(paid), keys=jwks)


def test_erasure_does_not_hide_earlier_tampering(paid, evidence_of, jwks, erase, monkeypatch):
    sealer.catch_up()
    Approval.objects.update(title="Something else")
    erase(paid)
    monkeypatch.setattr("approvals.audit.approval_checks.refuse_if_altered", lambda id: None)

    with pytest.raises(BadEvidence, match=r"Event 7 .* had been tampered with"):
        verify_evidence(evidence_of(paid), keys=jwks)


def test_it_holds_nothing_of_another_approval(evidence_of, shop, reviewer):
    other = shop.register(title="marker", key="marker", draft="marker")
    own = shop.register()
    reviewer.vote(other, comment="marker")
    reviewer.vote(own)

    file, others = json.dumps(evidence_of(own)), evidence_of(other)["events"]

    digests = [word for each in others for word in each["entry"].split()[4:] if word != "-"]
    secrets = ["marker", other["id"], *digests, *(each["salt"] for each in others)]
    assert [each for each in secrets if each in file] == []


def test_a_service_s_evidence_does_not_betray_a_spot_check(
    evidence_of, refunds, shop, reviewer, jwks
):
    def outline(approval):
        events = evidence_of(approval, with_spot_check=False)["events"]
        proved = verify_evidence(evidence_of(approval, with_spot_check=False), keys=jwks).events
        numbers = [each["entry"].split()[3] for each in events]
        return numbers, [(each.type, list(each.data), list(each.record or ())) for each in proved]

    refunds.save(small())
    unchecked = refunds.register()
    refunds.save(small(sample="100%"))
    checked = refunds.register()
    assert reviewer.check(checked, False, comment="marker").status_code == 200
    for each in (unchecked, checked):
        assert shop.ack(each).status_code == 200

    assert outline(checked) == outline(unchecked)
    shown = json.dumps(evidence_of(checked, with_spot_check=False))
    assert [word for word in ("marker", "reviewer-1", "check", "sample") if word in shown] == []
    full = evidence_of(checked)
    assert verify_evidence(full, keys=jwks).events[2].data["agree"] is False
    with pytest.raises(BadEvidence, match="a spot check was removed"):
        verify_evidence(with_events(full, full["events"][:2] + full["events"][3:]), keys=jwks)
