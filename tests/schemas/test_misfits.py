import pytest


@pytest.mark.parametrize(
    ("value", "schema", "words"),
    [
        ("120 eur", {"maximum": 120}, "'maximum' is for a number, but '/draft/data' is text"),
        (120, {"maxLength": 3}, "'maxLength' is for text, but '/draft/data' is a number"),
        (["a@example.com"], {"format": "email"}, "'format' is for text"),
        ([{"n": True}], {"items": {"properties": {"n": {"minimum": 0}}}}, "'/draft/data/0/n'"),
    ],
)
def test_a_rule_that_cannot_apply_to_its_value_gets_a_warning(shop, value, schema, words):
    [warning] = shop.register(draft={"data": value}, editable={"/data": schema})["warnings"]
    assert words in warning


def test_a_rule_that_cannot_apply_to_its_question_gets_a_warning(shop):
    questions = {
        "seats": {"type": "integer", "maxLength": 2},
        "price": {"type": "string", "maximum": 5},
        "either": {"type": ["integer", "string"], "maximum": 5, "maxLength": 5},
    }
    [warning] = shop.register(form={"properties": questions})["warnings"]
    assert "'maxLength' is for text, but '/answers/seats' is a number" in warning
