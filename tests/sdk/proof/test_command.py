"""`waypost-verify`, on files as the API gives them and as people save them."""

import io
import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest
from waypost_client import verify_evidence
from waypost_client.proof import command

from approvals import clock
from approvals.audit import sealer
from tests.support import cast
from tests.support.rules import small


@pytest.fixture
def verify(tmp_path, monkeypatch, capsys, jwks):
    """The exit status, and what was printed."""
    monkeypatch.chdir(tmp_path)

    def verify(content, keys=jwks, arguments=("file", "--keys", "keys")):
        for name, each in (("file", content), ("keys", keys)):
            saved = each if isinstance(each, bytes) else json.dumps(each).encode()
            (tmp_path / name).write_bytes(saved)
        capsys.readouterr()
        return command.main(arguments), "".join(capsys.readouterr())

    return verify


@pytest.fixture
def fetch(transactional_db, shop):
    return lambda approval, what: shop.get(f"/approvals/{approval['id']}/{what}").json()


def section(printed, heading):
    return printed.partition(f"\n{heading}\n")[2].partition("\n\n")[0].splitlines()


def test_it_gives_an_account_of_evidence(paid, fetch, verify):
    status, printed = verify(fetch(paid, "evidence"))

    assert (status, printed.splitlines()[0]) == (0, "This evidence is genuine.")
    assert "Title         | Refund order 1042\nOutcome       | Approved\n" in printed
    assert {
        "By            | shop (service)",
        "Context       | The parcel was lost.",
        'Draft data    | {"amount": 120}',
        "Attachment    | invoice.txt",
    } < set(section(printed, "What was registered"))
    assert " UTC  approval.voted\n  by          | reviewer-1\n" in printed
    assert '  with        | comment: "Half is fair."' in section(printed, "Events")
    assert section(printed, "Votes") == ["Vote          | Approve: reviewer-1, in stage 1"]
    assert section(printed, "The final draft") == [
        "A reviewer edited it.",
        "Draft text    | Dear Zoë,",
        "              | here is half.",
        'Draft data    | {"amount": 60}',
    ]
    assert f"Log           | {sealer.current_seal().origin}" in section(printed, "The seal")


def test_it_shows_a_voided_vote_and_a_stand_in_of_one_that_is_pending(
    fetch, verify, shop, reviewer
):
    cast.away(cast.person("reviewer-2", "reviewers"), stand_in := cast.person("stand-in-1"))
    policy = {"stages": [cast.stage("group:reviewers", quorum=2)]}
    approval = shop.register(draft="First", editable=True, policy=policy)
    assert cast.api_of(stand_in).vote(approval).status_code == 200
    assert reviewer.vote(approval, draft={"text": "Second"}).status_code == 200

    status, printed = verify(fetch(approval, "evidence"))

    assert (status, "Outcome       | Pending\n" in printed) == (0, True)
    assert section(printed, "Votes") == [
        "Voided        | Approve: stand-in-1, for reviewer-2, in stage 1",
        "Vote          | Approve: reviewer-1, in stage 1",
    ]
    assert "Draft text    | Second" in section(printed, "The draft so far")


def test_it_names_the_rule_and_says_what_is_older_than_the_log(
    fetch, verify, refunds, time_machine
):
    refunds.save(small())
    approval = refunds.register()
    time_machine.move_to(clock.now() + timedelta(hours=1))

    printed = verify(fetch(approval, "evidence"))[1]

    assert "Rule          | small\n" in printed
    assert "UTC, after event 2.\nIt proves nothing about changes" in printed


def test_it_says_who_erased_it_and_what_remains(paid, erase, fetch, verify):
    erase(paid)

    status, printed = verify(fetch(paid, "evidence"))

    assert (status, "Title" in printed, "final draft" in printed) == (0, False, False)
    assert "Outcome       | Approved\nDecided by    | reviewer-1\n" in printed
    assert "Its content was erased." in printed
    assert "Reason        | Request 77\n" in printed


def test_a_changed_file_gets_no_account(paid, fetch, verify):
    changed = json.dumps(fetch(paid, "evidence")).replace("Half is fair", "All is fair")

    assert verify(changed.encode()) == (
        1,
        "Not verified. Event 3 (approval.voted) was changed: "
        "its data or its salt is not what was sealed.\n",
    )


@pytest.mark.parametrize("what", ["evidence", "receipt"])
def test_users_text_sends_no_escape_and_begins_no_line(fetch, verify, shop, reviewer, what):
    line = "Outcome       | Forged"
    text = f"\x1b[2J\x9b\u202e\r{line}\n{line}\u2028{line}\x85{' ' * 200}{line}{'漢' * 70}"
    approval = shop.register(context=text, draft={"text": text, "data": {text: text}})
    assert reviewer.vote(approval, comment=text).status_code == 200

    status, printed = verify(fetch(approval, what))

    lines = printed.split("\n")
    assert (status, r"\x1b[2J\x9b\u202e\rOutcome" in printed) == (0, True)
    assert [each for each in lines if not each.isprintable()] == []
    assert [each for each in lines if each.startswith("Outcome")] == ["Outcome       | Approved"]
    assert max(len(each) + each.count("漢") for each in lines) <= 80


def test_files_may_be_saved_as_windows_and_editors_save_them(paid, fetch, verify, jwks):
    receipt = fetch(paid, "receipt")

    def saved(value, encoding):
        text = value if isinstance(value, str) else json.dumps(value, indent=4, ensure_ascii=False)
        return f"\ufeff{text}\n".replace("\n", "\r\n").encode(encoding)

    for file in (fetch(paid, "evidence"), receipt, receipt["receipt"]):
        clean = verify(file)
        assert clean[0] == 0
        for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
            assert verify(saved(file, encoding), saved(jwks, encoding)) == clean


def test_the_api_gives_evidence_that_no_code_page_can_change(paid, shop):
    assert shop.get(f"/approvals/{paid['id']}/evidence").content.isascii()


def test_it_shows_a_receipt_s_claims(paid, fetch, verify):
    status, printed = verify(fetch(paid, "receipt"))

    assert status == 0
    assert {
        "This receipt is genuine, and is an approval.",
        f"Approval      | {paid['id']}",
        "Approver      | reviewer-1, in stage 1",
        "Service       | shop",
        "Policy        | default",
        'Draft data    | {"amount": 60}',
        "Attachment    | invoice.txt",
    } < set(printed.splitlines())


@pytest.mark.parametrize(
    ("action", "verdict"),
    [("reject", "but it is NOT an approval."), ("approve", "but it has EXPIRED.")],
)
def test_a_genuine_receipt_that_allows_nothing_is_shown_and_fails(
    fetch, verify, shop, reviewer, time_machine, action, verdict
):
    reviewer.vote(approval := shop.register(valid_for="10m"), action, comment="Because.")
    time_machine.move_to(clock.now() + timedelta(minutes=10))

    status, printed = verify(fetch(approval, "receipt"))

    first = printed.splitlines()[0]
    assert (status, "is genuine" in first, first.endswith(verdict)) == (1, True, True)
    assert "Decided by    | reviewer-1\n" in printed


def test_a_draft_beside_its_receipt_is_shown_only_if_the_receipt_names_it(
    fetch, verify, shop, reviewer
):
    reviewer.vote(approval := shop.register(draft="Pay. " * 14_000))
    file = fetch(approval, "receipt")

    assert "| Pay. Pay." in verify(file)[1]
    assert "has only its digest" in verify(file["receipt"])[1]
    assert verify({**file, "draft_json": '{"text": "Pay more."}'}) == (
        1,
        "Not verified. `draft_json` is not the text that the receipt names.\n",
    )
    assert verify({**file, "note": "Pay more."})[0] == 1


def test_it_says_what_is_wrong_with_a_file(paid, fetch, verify, jwks, monkeypatch):
    evidence, receipt = fetch(paid, "evidence"), fetch(paid, "receipt")["receipt"]
    monkeypatch.setattr(command, "LARGEST_MB", 1)

    for arguments, message in [
        ((jwks, evidence), "file is a set of keys. Give it after --keys"),
        ((evidence, evidence), "keys is not a set of keys"),
        ((evidence, {"keys": 5}), "is not a set of keys"),
        ((evidence, {"keys": []}), "a key that is not among those given"),
        ((receipt, {"keys": []}), "is not among the keys given"),
        ((receipt[:-20] + "A" * 20,), "was altered"),
        ((evidence["seal"].encode(),), "file is a seal."),
        ((fetch({"id": "0" * 32}, "evidence"),), "file holds an error from the API"),
        (({**evidence, "format": "waypost/2 evidence"},), "not evidence that this client reads"),
        (({**evidence, "\x1b[2J": 1},), r"'\x1b[2J'"),
        (({"receipt": 5},), "There is no receipt"),
        ((b"<html>Sign in",), "neither evidence nor a receipt"),
        ((b" \r\n",), "file is empty"),
        ((b"\x89PNG\xff",), "is not text"),
        ((b'{"a":' * 100_000,), "is not valid JSON"),
        ((b" " * (1024 * 1024 + 1),), "is over 1 MB"),
        ((evidence, jwks, ["missing", "--keys", "keys"]), "missing cannot be read"),
        ((evidence, jwks, ["-", "--keys", "-"]), "Only one"),
    ]:
        status, printed = verify(*arguments)
        assert (status, printed.startswith("Not verified. ")) == (1, True)
        assert message in printed


@pytest.mark.parametrize(
    ("arguments", "status"), [(["-h"], 0), (["-h", "--keys", "keys"], 1), (["file"], 1)]
)
def test_only_asking_for_help_exits_with_0_without_a_check(arguments, status):
    with pytest.raises(SystemExit) as stop:
        command.main(arguments)

    assert stop.value.code == status


def test_the_keys_may_come_from_stdin(paid, fetch, verify, jwks, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(jwks).encode())))

    assert verify(fetch(paid, "evidence"), b"", ["file", "--keys", "-"])[0] == 0


def test_it_reads_stdin_and_prints_in_any_encoding(paid, fetch, jwks, tmp_path):
    (keys := tmp_path / "jwks.json").write_text(json.dumps(jwks))

    printed = subprocess.check_output(
        [sys.executable, "-m", command.__name__, "-", "--keys", keys],
        input=json.dumps(fetch(paid, "evidence")).encode(),
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
    )

    assert rb"Dear Zo\xeb" in printed


def test_the_client_fetches_evidence_and_the_seal(paid, in_process, jwks):
    proved = verify_evidence(in_process.evidence(paid["id"]), keys=jwks)

    assert (proved.outcome, str(proved.seal)) == ("approved", in_process.seal())
