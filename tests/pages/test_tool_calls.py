"""A call from the gateway, as its reviewer meets it. The schemas are real tools'."""

import re

import pytest
from waypost_client.tools.calls import ToolCall, registration
from waypost_client.tools.permits import name_of

from approvals.work.drainer import Drainer
from tests.pages.inputs import marked, typing_in
from tests.pages.reading import elements, listed, path, signed_in, submit, words
from tests.support import cast
from tests.support.tools import call_of, refund, tools_of
from waypost.operations.metrics.counting import Counting

pytestmark = pytest.mark.sqlite


@pytest.fixture
def ask(shop):
    def ask(call):
        return shop.register(**registration(call, {"editable": True}), run=name_of(call, "scope"))

    return ask


@pytest.fixture
def approve(shop, tab):
    """With typing by label. It gives the final arguments, or the names of the inputs at fault."""

    def approve(approval, **typed):
        inputs = inputs_of(tab.get(path(approval)))
        fields = {inputs[label]: text for label, text in typed.items()}
        fields |= {f"{name}-shown": "" for name, text in fields.items() if isinstance(text, list)}
        page = submit(tab, approval, **fields)
        decision = shop.read(approval)["decision"]
        return decision["draft"]["data"]["arguments"] if decision else marked(page)

    return approve


def inputs_of(page):
    """Their names, by the last word of their labels."""
    labels = r'<(?:label for|fieldset id)="(edit-[\w-]+)"[^>]*>\s*(?:<legend[^>]*>)?<bdi>(.*?)<'
    return {label.split()[-1]: name for name, label in re.findall(labels, page.text)}


def test_the_server_and_the_tool_come_first_and_a_file_keeps_its_lines(ask, tab):
    call = call_of("filesystem", "write_file", path="a.py", content="if a:\n    b()\n")

    page = tab.get(path(ask(call)))

    assert "server filesystemtool write_filearguments patha.py" in words(page)
    assert '<bdi class="string lines">if a:\n    b()\n</bdi>' in page.text
    assert typing_in(page) == {"edit-0": "a.py", "edit-1": "if a:\n    b()\n"}


@pytest.mark.parametrize("server", ["filesystem", "everything"])
def test_every_real_tool_s_schema_is_taken_and_an_untouched_page_edits_nothing(
    ask, shop, tab, server
):
    for tool, described in tools_of(server).items():
        approval = ask(call_of(server, tool))
        page = tab.get(path(approval))
        marks = dict.fromkeys(re.findall(r'name="(edit-[\w-]+-shown)"', page.text), "")
        submit(tab, approval, **typing_in(page), **marks)

        assert approval["warnings"] == []
        assert shop.read(approval)["decision"]["edited"] is False
        assert bool(inputs_of(page)) == bool(described["inputSchema"]["properties"])


def test_an_edited_call_says_that_its_title_is_old_and_that_the_agent_must_call_again(
    shop, approve, tab
):
    call = call_of("filesystem", "write_file", path="a.py", content="b")
    fields = registration(call, {"editable": True, "valid_for": "1h"})
    approval = shop.register(**fields, run=name_of(call, "scope"))
    assert "the title is not what runs" not in tab.get(path(approval)).text

    approve(approval, path="c.py")

    page = tab.get(path(approval)).text
    assert ("the title is not what runs" in page, "it must call again" in page) == (True, True)


def test_a_tool_without_arguments_has_nothing_to_edit(ask, tab):
    page = tab.get(path(ask(call_of("everything", "get-env"))))

    assert "tool get-envarguments none" in words(page)
    assert "edit" not in [button.get("id") for button in elements(page, "button")]


def test_an_argument_that_was_left_out_can_be_added_within_its_bounds(ask, approve, tab):
    approval = ask(call_of("everything", "get-resource-links"))
    assert "At least 1 and at most 10 · If left out: 3" in words(tab.get(path(approval)))

    assert approve(approval, count="11") == ["edit-new-0"]
    assert approve(approval, count=" 7 ") == {"count": 7}


def test_the_json_box_of_an_earlier_release_s_page_is_not_dropped_unseen(ask, shop, tab):
    approval = ask(call_of("everything", "get-resource-links"))

    page = submit(tab, approval, **{"edit-0": '{"count": 1}'})

    assert "This page is out of date." in words(page)
    assert shop.read(approval)["status"] == "pending"


def test_a_nested_list_is_edited_in_place(ask, approve):
    edits = [{"oldText": "a\nb", "newText": "c\nd"}]
    approval = ask(call_of("filesystem", "edit_file", path="a.py", edits=edits))

    assert approve(approval, newText="c\r\ne", dryRun="0") == {
        "path": "a.py",
        "edits": [{"oldText": "a\nb", "newText": "c\ne"}],
        "dryRun": True,
    }


def test_pydantic_s_schema_bounds_the_edits_and_insights_names_them(ask, approve):
    given = {"amount": "120.00", "lines": [{"sku": "A1", "quantity": 2}]}
    approval = ask(refund(**given))
    assert approve(approval, quantity="0") == ["edit-2"]
    assert approve(approval, amount="501") == ["edit-0"]

    final = approve(approval, amount="60.00", method="1", pay_on="31 Jan 2030", tags=["late", ""])

    added = {"method": "voucher", "pay_on": "2030-01-31", "tags": ["late"]}
    assert final == given | {"amount": "60.00"} | added
    Drainer(Counting()).drain()
    auditor = signed_in(cast.person("auditor-1", role="auditor"))
    assert "arguments/amount" in words(auditor.get("/insights?policy=default"))


def test_the_link_for_its_run_lists_the_repeats_of_that_call(ask, tab):
    first, second, _ = (ask(ToolCall("read", {"n": n}, "files")) for n in (1, 1, 2))
    page = tab.get(path(first))
    [link] = [each["href"] for each in elements(page, "a") if "q=call" in each.get("href", "")]

    assert {*listed(tab.get(link))} == {first["id"], second["id"]}
    assert first["run"] not in words(page)
