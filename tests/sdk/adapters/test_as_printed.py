"""The blocks of the adapters' pages, with a scripted model in place of OpenAI's."""

import re
import sys

import pytest

from tests.support import frameworks, printed

pytestmark = pytest.mark.sqlite


@pytest.mark.parametrize("fields", [None, "docs/paused-runs.md"])
@pytest.mark.parametrize(
    ("page", "model"),
    [
        ("docs/pydantic-ai.md", frameworks.pydantic_model),
        ("docs/openai-agents.md", frameworks.openai_model),
    ],
)
def test_a_refund_waits_and_is_edited(
    site, key, monkeypatch, tmp_path, capsys, page, model, fields
):
    code = re.sub(r'model="[^"]+"', "model=scripted", printed.block(page, "ReviewedAgent("))
    if fields:
        code = re.sub(r"reviewed = .*", printed.block(fields, "ReviewedAgent("), code)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["refund.py", key])
    monkeypatch.setenv("WAYPOST_URL", site.url)
    monkeypatch.setenv("WAYPOST_TOKEN", site.shop.token)

    def run():
        exec(code, {"scripted": model([("refund", {"order": 1042, "amount": 120})])})
        return capsys.readouterr().out

    waiting = run()
    [approval] = site.shop.get(f"/approvals?run={key}").json()["results"]
    assert waiting == f"Waiting for {approval['url']}\n"
    assert (approval["title"] == "Refund 120 for order 1042") == bool(fields)
    data = {"tool": "refund", "arguments": {"order": 1042, "amount": 80}}
    site.reviewer.vote(approval, draft={"data": data})

    assert run().startswith("Refunding 80\nFinished: ")
    assert run().startswith("Finished: ")
