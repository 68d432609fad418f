"""Our seals and proofs, checked by Go's `sumdb` packages."""

import json
import os
import subprocess
from copy import deepcopy
from pathlib import Path
from shutil import which
from uuid import UUID

import pytest

from approvals.audit import evidence, keys
from approvals.models import Leaf

GOPATH = Path("/usr/share/gocode")


@pytest.fixture
def go_verifier(tmp_path):
    if not which("go") or not (GOPATH / "src/golang.org/x/mod/sumdb").is_dir():
        pytest.skip("It needs Debian's golang-go and golang-golang-x-mod-dev.")
    offline = {"GOPATH": str(GOPATH), "GO111MODULE": "off", "GOPROXY": "off", "CGO_ENABLED": "0"}
    source, program = Path(__file__).parent / "go/verifier.go", tmp_path / "verifier"
    subprocess.run(["go", "build", "-o", program, source], env=os.environ | offline, check=True)

    def verify(given):
        done = subprocess.run([program], input=json.dumps(given), capture_output=True, text=True)
        return done.returncode, done.stdout.strip()

    return verify


def entry_of(leaf):
    """From the table's columns, as someone who has a dump would write it."""
    digests = [each.hex() if each else "-" for each in (leaf.facts, leaf.data, leaf.record)]
    trail = leaf.trail.hex if leaf.trail else "-"
    return " ".join(["waypost/1", str(leaf.event_id), trail, str(leaf.number), *digests])


def test_go_accepts_seals_and_proofs_and_refuses_altered_ones(
    transactional_db, go_verifier, shop, reviewer
):
    def evidence_of(approval):
        return evidence.of(UUID(approval["id"]), with_spot_check=True)

    # The tree grows by one leaf at a time past 16 and 32, and then by two.
    approvals, files = [], []
    for _ in range(34):
        approvals.append(shop.register())
        files.append(evidence_of(approvals[-1]))
    for approval in approvals[::4]:
        reviewer.vote(approval)
        files.append(evidence_of(approval))
    files += map(evidence_of, approvals)
    log = {
        "jwks": keys.jwks(),
        "entries": [entry_of(leaf) for leaf in Leaf.objects.order_by("position")],
        "seals": list(dict.fromkeys(each["seal"] for each in files)),
        "evidence": files,
    }

    assert go_verifier(log) == (0, "43 seals, 113 proofs")

    seal, leaf, proof, entry = (deepcopy(log) for _ in range(4))
    origin, size, rest = log["seals"][5].split("\n", 2)
    seal["seals"][5] = f"{origin}\n{int(size) + 1}\n{rest}"
    leaf["evidence"][-1]["events"][0]["entry"] += "0"
    proof["evidence"][-1]["events"][0]["proof"].reverse()
    entry["entries"][0] += "0"
    refusals = [go_verifier(each) for each in (seal, leaf, proof, entry)]
    assert [(status, said.partition(":")[0]) for status, said in refusals] == [
        (1, "seal"),
        (1, "proof"),
        (1, "proof"),
        (1, "root"),
    ]
