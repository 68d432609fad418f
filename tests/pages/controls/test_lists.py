"""Lists of text or numbers, as a browser without scripts uses them."""

import pytest

from tests.pages.inputs import marked
from tests.pages.reading import elements, path, submit, words

TAGS = {"type": "array", "items": {"type": "string", "minLength": 2}, "maxItems": 3}


def entries(page, name):
    return [each["value"] for each in elements(page, "input") if each.get("name") == name]


def typing(name, *texts):
    return {name: [*texts], f"{name}-shown": ""}


def test_add_and_remove_keep_the_typing_and_decide_nothing(shop, tab):
    approval = shop.register(form={"properties": {"tags": TAGS}})
    assert entries(tab.get(path(approval)), "answer-0") == [""]

    page = submit(tab, approval, show="add answer-0", **typing("answer-0", "ab", "cd"))
    assert entries(page, "answer-0") == ["ab", "cd", ""]
    [focused] = (each for each in elements(page, "input") if "autofocus" in each)
    assert focused["aria-label"] == "Tags / 3"
    page = submit(tab, approval, show="remove answer-0 0", **typing("answer-0", "ab", "cd"))
    assert entries(page, "answer-0") == ["cd"]
    assert shop.read(approval)["status"] == "pending"


@pytest.mark.parametrize(
    ("schema", "typed", "answers"),
    [
        (TAGS, [" ab ", "", "12"], {"a": ["ab", "12"]}),
        (TAGS, ["", ""], {}),
        (TAGS | {"default": ["ab"]}, [""], {"a": []}),
        ({"type": "array", "items": {"type": "integer"}}, ["1 200", "3"], {"a": [1200, 3]}),
        (
            {"type": "array", "items": [{"type": "string"}, {"type": "number"}], "maxItems": 2},
            ["1", "1"],
            {"a": ["1", 1]},
        ),
    ],
)
def test_each_entry_is_read_by_its_schema_and_an_empty_one_is_left_out(
    shop, tab, schema, typed, answers
):
    approval = shop.register(form={"properties": {"a": schema}})
    submit(tab, approval, **typing("answer-0", *typed))
    assert shop.read(approval)["decision"]["answers"] == answers


def test_a_wrong_entry_is_named_and_all_are_kept(shop, tab):
    approval = shop.register(form={"properties": {"tags": TAGS}})
    page = submit(tab, approval, **typing("answer-0", "", "ab", "c"))
    assert "'c': Must have at least 2 characters." in words(page)
    assert entries(page, "answer-0") == ["", "ab", "c"]


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        (
            ["a", " b ", "", "c\u200b"],
            [" b ", "", "c⟦U+200B⟧", "d", ""],
            [" b ", "", "c\u200b", "d"],
        ),
        ([1, 2.499], ["2.499", "7"], [2.499, 7]),
        (["a"], [], []),
    ],
)
def test_an_edit_adds_and_removes_entries_and_leaves_the_rest_as_they_were(
    shop, tab, before, typed, after
):
    approval = shop.register(draft={"data": {"to": before}}, editable=True)
    submit(tab, approval, **typing("edit-0", *typed))
    assert shop.read(approval)["decision"]["draft"]["data"] == {"to": after}


def test_a_list_of_which_one_entry_is_editable_cannot_grow(shop, tab):
    page = tab.get(path(shop.register(draft={"data": ["a", "b"]}, editable={"/data/1": {}})))
    assert (entries(page, "edit-0"), "data-add" in page.text) == (["b"], False)


def test_limits_bind_a_new_entry_in_a_list_of_decimal_text(shop, tab):
    editable = {"/data": {"items": {"maximum": 120}}}
    approval = shop.register(draft={"data": ["1.00"]}, editable=editable)
    for wrong in ("5000", "lots"):
        assert {*marked(submit(tab, approval, **typing("edit-0", "1.00", wrong)))} == {"edit-0"}


def test_typing_from_a_page_that_had_no_list_inputs_is_refused_and_not_dropped(shop, tab):
    approval = shop.register(draft={"data": ["a", "b"]}, editable=True)
    assert "Reload the page." in words(submit(tab, approval, **{"edit-0": "a", "edit-1": "c"}))
    assert shop.read(approval)["status"] == "pending"
