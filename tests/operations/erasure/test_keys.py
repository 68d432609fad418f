"""The server knows the keys that Waypost's clients make from content only by their shape."""

import subprocess
from types import SimpleNamespace

import pytest
from waypost_client.adk import reviewed
from waypost_client.langgraph import keys
from waypost_client.tools import permits
from waypost_client.tools.calls import ToolCall

from approvals.access import grants
from tests.support import cast
from tests.support.api import refusal
from tests.support.node import TYPESCRIPT, node_for

REFUND = ToolCall("refund", {"to": "Émile"})
# A client that only prints the key of the first thing that it is asked for.
ASK_IN_TYPESCRIPT = """
import { ask } from "./src/tools/permits.ts";
const client = { approvals: ({ key }) => { console.log(key); process.exit(); } };
await ask(client, { tool: "refund", arguments: { to: "Émile" } }, ["run-1", 1, 1], {}, {});
"""


def first_key_in(call):
    request = next(call)
    return request.body["key"] if request.body else request.query["key"]


def of_a_python_adapter():
    return first_key_in(permits.ask(REFUND, ["openai", "run-1", 1, 1], {}))


def of_a_typescript_adapter():
    command = [node_for(TYPESCRIPT), "--input-type=module", "--eval", ASK_IN_TYPESCRIPT]
    return subprocess.check_output(command, cwd=TYPESCRIPT, text=True).strip()


def of_the_gateway_or_the_hook():
    return first_key_in(permits.hold(REFUND, "desk-1", {}, 0))


def of_their_next_call():
    return first_key_in(permits.hold(REFUND, "desk-1", {}, 0, after="0123456789abcdef" * 2))


def of_langgraph():
    question = SimpleNamespace(subject=["Émile"], registrations=lambda fields: [{}])
    pause = SimpleNamespace(thread="t-1", interrupt_id="i-1", question=question)
    return first_key_in(keys.approvals_for(pause, {}))


def of_adk():
    session = SimpleNamespace(app_name="desk", user_id="Émile", session_id="s-1")
    return reviewed._key(session, SimpleNamespace(gate="e-1.0"))


@pytest.mark.parametrize(
    "make_key",
    [
        of_a_python_adapter,
        of_a_typescript_adapter,
        of_the_gateway_or_the_hook,
        of_their_next_call,
        of_langgraph,
        of_adk,
    ],
)
def test_a_key_made_from_content_goes_and_stays_used_when_secrets_change(
    erase, shop, settings, make_key
):
    settings.WAYPOST_SIGNING_KEYS = ["old"]
    shop.cancel(approval := shop.register(key=(key := make_key())))
    erase("--approval", approval["id"])
    settings.WAYPOST_SIGNING_KEYS = ["new", "old"]

    digest = key.split("/")[1]
    assert digest not in str([shop.read(approval), shop.events(approval)])
    assert refusal(shop.try_register(key=key)) == (410, "erased")
    other = cast.api_of(grants.add_service("other", []))
    assert other.try_register(key=key).status_code == 201
