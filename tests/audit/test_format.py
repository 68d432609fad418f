"""Version 1 of the format, as the first release with a log stored it.

Every later release must verify `format_1.jsonl`. Never make that file again, and never change a
value in it or below. If a column is renamed, rename it there too.
"""

import json
import re
from base64 import b64decode
from hashlib import sha256
from pathlib import Path

import pytest
from django.core.management import call_command

from approvals.audit import contents, keys, sealer, tree
from approvals.models import Leaf, Log
from tests.audit.auditor import assert_agrees, seal

ROWS = Path(__file__).with_name("format_1.jsonl")
SECRET = "the secret of format 1"
SEAL = """\
waypost/20300107T090003Z-1b748f9b
76
GraGt98i+n7vZzK48+y3Ft+AtOce+SI86rqA437YqSE=

— waypost/20300107T090003Z-1b748f9b DOuTQiVfgkq4PNLqfv+yJ30vTuFMAIuZMIhn2XqpU2nDpNyvZ6bp+Yzh9cZK0tBL4il6IlGk6D/m85f3mKhvnm1tLQA=
"""  # noqa: E501
KIDS = [
    "e8v0AOe7YFOIYlKA5EtYr7UzI5_gBhbxuYZgRHvzVF8",
    "8ZEF_2nv1-Tdxm8oFUfK-GEB1upL-llU6SNXZ9LruYo",
]


@pytest.fixture
def kept(db, settings, tmp_path):
    settings.WAYPOST_SIGNING_KEYS = [SECRET]
    call_command("loaddata", ROWS, verbosity=0)
    (path := tmp_path / "seal").write_text(SEAL, encoding="utf-8")
    return path


def test_the_stored_log_verifies_and_gives_the_same_seal(kept):
    report = assert_agrees(kept)

    names = ("Events sealed", "Approvals", "Erasures", "Prunings", "Seals that agree")
    assert [report.value(name) for name in names] == ["76", "10", "2", "2", "1 of 1"]
    assert report.lines("Note") == []
    assert seal() == SEAL


def test_the_secret_gives_the_same_keys(kept):
    assert [key["kid"] for key in keys.jwks()["keys"]] == KIDS


def test_sealing_the_same_events_with_the_same_salts_gives_the_same_seal(kept, monkeypatch):
    """Of those after the last erasure, since the earlier ones have lost their salts."""
    first = Leaf.objects.filter(salt=None).latest("position").position + 1
    later = Leaf.objects.filter(position__gte=first).order_by("position")
    salts = b"".join(later.values_list("salt", flat=True))
    earlier = sealer.Seal(SEAL.split()[0], first, tree.Tree.stored(first).root)
    Log.objects.update(seal=str(earlier.signed_by(keys.signing().seal_key)))
    later.delete()
    monkeypatch.setattr(sealer, "token_bytes", lambda count: salts[:count])

    assert seal() == SEAL


def test_the_root_follows_from_the_rows_as_the_manual_says():
    def entry(leaf):
        digests = [
            leaf[name] and b64decode(leaf[name]).hex() for name in ("facts", "data", "record")
        ]
        trail = leaf["trail"] and leaf["trail"].replace("-", "")
        words = ["waypost/1", leaf["event_id"], trail, leaf["number"], *digests]
        return " ".join("-" if word is None else str(word) for word in words).encode()

    def root(entries):
        if len(entries) == 1:
            return sha256(b"\0" + entries[0]).digest()
        split = max(2**power for power in range(10) if 2**power < len(entries))
        return sha256(b"\1" + root(entries[:split]) + root(entries[split:])).digest()

    stored = map(json.loads, ROWS.read_bytes().splitlines())
    entries = [entry(row["fields"]) for row in stored if row["model"] == "approvals.leaf"]

    assert root(entries) == b64decode(SEAL.split()[2])


def test_the_facts_are_those_in_the_manual_and_no_later_release_adds_one():
    manual = (Path(__file__).parents[2] / "docs/audit-format.md").read_text(encoding="utf-8")
    listed = re.search(r"in their stored order:(.*?)\.", " ".join(manual.split()))[1]
    names = " ".join(sorted(contents.FACTS))

    assert " ".join(re.findall(r"`(\w+)`", listed)) == names
    assert sha256(names.encode()).hexdigest()[:16] == "9448a9b1a164ffab"
