"""Files on an approval."""

import os
from dataclasses import asdict, replace
from hashlib import sha256

import pytest
from waypost_client import Invalid, KeyReused, NotFound


@pytest.fixture
def receipt(tmp_path):
    """Of several chunks, with a name as macOS spells it."""
    (path := tmp_path / "rec\u0327u  #1 & 2+%20.bin").write_bytes(os.urandom(600_000))
    return path


def test_paths_bytes_and_uploads_reach_the_decision_and_come_back(world, waypost, key, receipt):
    note = waypost.upload(b"Broken.", name=" C:\\notes/note.txt ")
    given = [receipt, ("items.csv", bytearray(b"a,b\n")), b"{}", note, str(receipt), asdict(note)]

    approval = waypost.register("Refund", key=key, attachments=given)
    world.approve(approval)
    decision = waypost.wait(approval.id)

    contents = [receipt.read_bytes(), b"a,b\n", b"{}", b"Broken."]
    names = ["reçu  #1 & 2+%20.bin", "items.csv", "attachment", "note.txt"]
    assert [(each.name, each.size, each.sha256) for each in decision.attachments] == [
        (name, len(content), sha256(content).hexdigest())
        for name, content in zip(names, contents, strict=True)
    ]
    assert (approval.attachments, approval.attachments[-1]) == (decision.attachments, note)
    assert [waypost.download(decision, each) for each in decision.attachments] == contents
    assert decision.raw["attachments"][0].keys() == {"id", "name", "size", "sha256", "type"}
    assert approval.attachments[-1].url.endswith(f"/approvals/{approval.id}/files/{note.id}")


def test_a_key_is_for_the_same_files_however_they_are_given(waypost, key, receipt):
    first = waypost.register("Refund", key=key, attachments=[receipt])

    pair = (receipt.name, receipt.read_bytes())
    for same in (receipt, str(receipt), pair, [pair], first.attachments, waypost.upload(receipt)):
        assert waypost.register("Refund", key=key, attachments=same).id == first.id
    receipt.write_bytes(b"Another.")
    for other in ([receipt], [("renamed", pair[1])], [pair, b"more"], []):
        with pytest.raises(KeyReused):
            waypost.register("Refund", key=key, attachments=other)


def test_a_file_that_is_not_there_is_named(waypost, key):
    file = waypost.upload(b"Not attached.")
    with pytest.raises(Invalid, match="has no file") as raised:
        waypost.register(
            "Refund", key=key, attachments=[file, replace(file, id="0" * 32, name="b")]
        )
    assert list(raised.value.errors) == ["/attachments/1"]

    approval = waypost.register("Refund", key=key)

    assert approval.raw["attachments"] == []
    with pytest.raises(NotFound, match="has no attachment"):
        waypost.download(approval, file)
