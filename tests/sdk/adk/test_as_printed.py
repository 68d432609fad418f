"""The script of docs/adk.md, against a real server."""

import ast
import asyncio

import pytest
from waypost_client.adk.reviewed import ReviewedAgent
from waypost_client.adk.scripted import call

from tests.support import printed
from tests.support.reruns import pause_decide_resume

pytestmark = pytest.mark.sqlite

MODEL = """
from waypost_client.adk.scripted import ScriptedModel, call

def script(conversation):
    if not conversation.results:
        return call("refund", order=1042, amount=120)
    heard = conversation.results[-1].response
    return heard.get("error") or f"Refunded {heard['refunded']}."
"""


def test_one_process_pauses_and_another_resumes_from_each_outcome(site, tmp_path):
    script = printed.block("docs/adk.md", "async def main")
    script = MODEL + script.replace('"gemini-flash-latest"', "ScriptedModel(script)")

    outputs = pause_decide_resume(site, tmp_path, {"agent": script}, "Refund order 1042")

    assert outputs["agent"] == {
        "approve": "Refunding 120\nFinished: Refunded 120.\n",
        "edit": "Refunding 80\nFinished: Refunded 80.\n",
        "reject": "Finished: This call was not run. A reviewer rejected it. Reason: Too much.\n",
        "expire": "Finished: This call was not run. The approval expired before anyone decided.\n",
    }


def test_a_further_message_has_the_policy_and_title_of_its_own_call(fake, desk, sessions, capsys):
    first, second = call("refund", order=1042, amount=120), call("refund", order=1043, amount=20)
    agent = desk.agent("support", first, tools=[desk.refund()])
    script = agent.model.script
    agent.model.script = lambda said: second if len(said.user_texts) == 2 else script(said)
    fake.on_ask = lambda approval: approval.raw["policy"] == "finance" and fake.approve(approval)
    names = {"ReviewedAgent": ReviewedAgent, "agent": agent, "sessions": sessions}
    names["waypost"] = fake.async_client()
    exec(printed.block("docs/adk.md", "policy_for"), names)
    messages = printed.block("docs/adk.md", "And order 1043")

    asyncio.run(eval(compile(messages, "adk.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names))

    assert (
        capsys.readouterr().out == f"Finished: support is done\nWaiting for {fake.asked[1].url}\n"
    )
    assert [(each.title, each.raw["policy"]) for each in fake.asked] == [
        ("refund(order=1042, amount=120)", "finance"),
        ("refund(order=1043, amount=20)", "default"),
    ]
