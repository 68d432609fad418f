"""The guide in docs/rules.md, with its files and commands as they are printed."""

import json
import re

from tests.support import cast
from tests.support.api import Api
from tests.support.printed import ROOT, block

GUIDE = "docs/rules.md"


def test_the_guide_leads_from_people_to_a_rule_that_is_checked(waypost, tmp_path, monkeypatch):
    def run(containing):
        lines = block(GUIDE, containing, "sh").splitlines()
        return [waypost(line.removeprefix("waypost ")) for line in lines]

    def refund(amount, customer):
        data = {"amount": amount, "currency": "EUR", "country": "DE", "customer": customer}
        return helpdesk.register(draft={"data": data})

    monkeypatch.chdir(tmp_path)
    support = cast.api_of(cast.person("support-1", "support"))
    cast.person("lead-1", "support-leads")
    first, second = re.findall(r"```yaml\n(.*?)```", (ROOT / GUIDE).read_text(), re.S)

    (tmp_path / "policies.yaml").write_text(first)
    helpdesk = Api(json.loads(run("addservice")[1].out)["token"])
    support.vote(refund(12.5, "c-1"))
    support.vote(refund(300, "c-2"))
    support.vote(twice := refund(12.5, "c-1"), "reject", reason="duplicate")

    (tmp_path / "policies.yaml").write_text(second)
    [replay] = run("replaypolicy")
    assert "would have approved 2 of the last 3; people rejected or edited 1 of those" in replay.out
    assert (twice["url"] in replay.out, replay.err) == (True, "")

    waypost("loadpolicies policies.yaml")
    for customer in ("c-3", "c-4", "c-5"):
        approval = refund(12.5, customer)
        checked = support.post(f"/approvals/{approval['id']}/checks", {"agree": False}).json()
        assert (checked["status"], checked["check"]) == ("approved", {"status": "disagreed"})
    assert refund(12.5, "c-6")["status"] == "pending"
