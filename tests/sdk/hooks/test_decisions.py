"""What each agent is told about a decision."""

import json
from pathlib import Path

import pytest

from tests.support.hooks import Answer, Session
from tests.support.printed import block

pytestmark = pytest.mark.sqlite


def test_a_call_waits_for_its_approval_and_uses_it_up(each_agent):
    waiting = each_agent.begin("--wait", "100")
    each_agent.decide()

    assert each_agent.answer_of(waiting) == Answer(True)
    assert not each_agent.call().is_allowed
    used, new = each_agent.asked
    call = {"server": each_agent.agent, "tool": "Bash", "arguments": {"command": "make deploy"}}
    assert (used["draft"]["data"], used["editable"]) == (call, False)
    assert (bool(used["use"]["redeemed_at"]), new["status"]) == (True, "pending")


def test_a_rejection_is_repeated_with_its_reason_and_nobody_is_asked_again(each_agent):
    each_agent.call()
    each_agent.decide("reject", comment="Not on a Friday.")

    first, second = each_agent.call(), each_agent.call()

    assert (first.is_allowed, "Not on a Friday." in first.words) == (False, True)
    assert (second, len(each_agent.asked)) == (first, 1)


def test_an_edit_replaces_the_arguments_and_is_explained(each_agent):
    each_agent.call("--editable")
    each_agent.decide(edit={"command": "make plan"})

    answer = each_agent.call("--editable")

    assert (answer.is_allowed, answer.edit) == (True, {"command": "make plan"})
    assert 'command is "make plan" (you sent "make deploy")' in answer.words


@pytest.mark.parametrize(
    ("agent", "asked", "edit", "why"),
    [
        ("gemini", {"command": "ls", "dir_path": "/"}, {"command": "ls"}, "remove `dir_path`"),
        ("gemini", {"env": {"A": "1", "B": "2"}}, {"env": {"A": "1"}}, "remove `B`"),
        ("codex", {"command": "ls"}, {"command": "ls", "workdir": "/"}, "only the text"),
        ("claude-code", {"ids": [1]}, {"ids": [2**53 + 1]}, "round the number 9007199254740993"),
    ],
)
def test_an_edit_that_the_agent_cannot_apply_is_denied_unredeemed(site, agent, asked, edit, why):
    session = Session(site, agent)
    event = session.event("tool", asked)
    session.call("--editable", event=event)
    session.decide(edit=edit)

    answer = session.call("--editable", event=event)

    [use] = [each["use"] for each in session.asked]
    assert (answer.is_allowed, why in answer.words) == (False, True)
    assert (use["redeemed_at"], use["result"], why in use["detail"]) == (None, "failed", True)


def test_an_agent_that_replaces_the_arguments_can_lose_one(claude):
    event = claude.event(arguments={"command": "ls", "run_in_background": True, "timeout": 0.1})
    claude.call("--editable", event=event)
    claude.decide(edit={"command": "ls", "timeout": 0.1})

    assert claude.call("--editable", event=event).edit == {"command": "ls", "timeout": 0.1}


def test_a_wait_that_runs_out_says_how_to_find_the_same_approval(claude):
    first = claude.call(event=claude.event(arguments={"command": "ls", "description": "List."}))
    claude.decide()
    second = claude.call(event=claude.event(arguments={"description": "List.", "command": "ls"}))

    [approval] = claude.asked
    assert approval["url"] in first.words
    assert "Keep `description` word for word" in first.words
    assert (first.is_allowed, second.is_allowed) == (False, True)


def test_another_session_cannot_use_an_approval(claude, site):
    claude.call()
    claude.decide()

    assert not Session(site, "claude-code").call().is_allowed
    assert claude.call().is_allowed


def test_an_approval_is_good_only_in_the_directory_that_its_reviewer_saw(claude):
    elsewhere = claude.event(cwd="/srv/bank")
    claude.call()
    claude.decide()

    assert not claude.call(event=elsewhere).is_allowed
    claude.decide()
    assert "/srv/bank" in claude.asked[1]["context"]
    assert (claude.call(event=elsewhere).is_allowed, claude.call().is_allowed) == (True, True)


def test_of_two_identical_calls_at_once_only_one_is_allowed(claude):
    claude.call()
    claude.decide()

    both = [claude.begin(), claude.begin()]

    assert sorted(claude.answer_of(each).is_allowed for each in both) == [False, True]


def test_input_with_a_byte_order_mark_and_exact_numbers_is_registered_as_written(claude, site):
    event = json.dumps(claude.event("pay", {"amount": "AMOUNT"}), indent=1).replace("\n", "\r\n")

    claude.call(event=event.replace('"AMOUNT"', "0.10000000000000000001").encode("utf-8-sig"))

    assert "0.10000000000000000001" in site.shop.get(f"/approvals/{claude.asked[0]['id']}").text


def test_the_docs_recipe_lets_reads_pass_and_asks_about_the_rest(site, tmp_path):
    policies = Path(tmp_path, "policies.yaml")
    policies.write_text(block("docs/hooks.md", "rules:", "yaml"))
    site.installation.run("loadpolicies", str(policies))
    added = json.loads(site.installation.run("addservice", "coding-agents", "--policy", "coding"))
    session = Session(site, "claude-code", variables={"WAYPOST_TOKEN": added["token"]})

    def is_allowed(tool, **arguments):
        return session.call("--policy", "coding", event=session.event(tool, arguments)).is_allowed

    assert is_allowed("Read", file_path="/srv/shop/README.md")
    assert is_allowed("Read", file_path="/srv/shop/README.md")
    assert is_allowed("Bash", command="git status")
    assert not is_allowed("Bash", command="git status; git push")
    assert not is_allowed("Write", file_path="/srv/shop/README.md", content="")
