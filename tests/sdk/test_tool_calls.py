import pytest
from waypost_client.tool_calls import editable_pointers


@pytest.mark.parametrize("name", ["amount", "/data/arguments/amount"])
def test_an_argument_is_opened_by_name_or_by_pointer(name):
    editable = {name: {"maximum": 9}, "another_tools": {}}

    assert editable_pointers(editable, {"amount": 5}) == {"/data/arguments/amount": {"maximum": 9}}


def test_a_pointer_that_no_call_can_have_is_refused():
    with pytest.raises(ValueError, match="not '/data/amount'"):
        editable_pointers({"/data/amount": {}}, {"amount": 5})
