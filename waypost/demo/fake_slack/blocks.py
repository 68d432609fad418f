"""Block Kit's documented shapes and limits, for the kinds of block that this fake knows."""

import json
import secrets
from collections import Counter
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator

Json = dict[str, Any]

_FLAG = {"type": "boolean"}


def _string(longest: int, shortest: int = 1) -> Json:
    return {"type": "string", "minLength": shortest, "maxLength": longest}


def _list(item: Json, most: int | None = None, fewest: int = 1) -> Json:
    return {"type": "array", "items": item, "minItems": fewest} | (
        {"maxItems": most} if most else {}
    )


def _object(*required: str, **properties: Json) -> Json:
    return {
        "type": "object",
        "required": list(required),
        "properties": properties,
        "additionalProperties": False,
    }


def _typed(**kinds: Json) -> Json:
    """One of these objects, chosen by its `type`."""
    return {
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"enum": list(kinds)}},
        "allOf": [
            {
                "if": {"required": ["type"], "properties": {"type": {"const": kind}}},
                "then": shape | {"properties": shape["properties"] | {"type": {}}},
            }
            for kind, shape in kinds.items()
        ],
    }


def _plain(longest: int) -> Json:
    return _typed(plain_text=_object("text", text=_string(longest), emoji=_FLAG))


def _text(longest: int) -> Json:
    return _typed(
        plain_text=_object("text", text=_string(longest), emoji=_FLAG),
        mrkdwn=_object("text", text=_string(longest), verbatim=_FLAG),
    )


def _block(*required: str, **properties: Json) -> Json:
    return _object(*required, block_id=_string(255), **properties)


def _choice(text: Json, most: int, **properties: Json) -> Json:
    option = _object("text", "value", text=text, value=_string(150), description=text)
    return _object(
        "options",
        action_id=_string(255),
        options=_list(option, most),
        initial_option=option,
        focus_on_load=_FLAG,
        **properties,
    )


_BUTTON = _object(
    "text",
    text=_plain(75),
    action_id=_string(255),
    url=_string(3000) | {"pattern": r"^[a-z][a-z0-9+.-]*:\S+$"},
    value=_string(2000),
    style={"enum": ["primary", "danger"]},
    accessibility_label=_string(75),
    confirm=_object(
        "text",
        title=_plain(100),
        text=_text(300),
        confirm=_plain(30),
        deny=_plain(30),
        style={"enum": ["primary", "danger"]},
    ),
)
_INPUT = _typed(
    plain_text_input=_object(
        action_id=_string(255),
        initial_value=_string(3000, 0),
        multiline=_FLAG,
        min_length={"type": "integer", "minimum": 0, "maximum": 3000},
        max_length={"type": "integer", "minimum": 1, "maximum": 3000},
        placeholder=_plain(150),
        focus_on_load=_FLAG,
    ),
    static_select=_choice(_plain(75), 100, placeholder=_plain(150)),
    radio_buttons=_choice(_text(75), 10),
)
_STYLE = _object(bold=_FLAG, italic=_FLAG, strike=_FLAG, code=_FLAG)
_SPANS = _list(
    _typed(
        text=_object("text", text={"type": "string", "minLength": 1}, style=_STYLE),
        link=_object("url", url=_string(3000), text={"type": "string"}, style=_STYLE),
        user=_object("user_id", user_id=_string(255), style=_STYLE),
        broadcast=_object("range", range={"enum": ["here", "channel", "everyone"]}),
    )
)
_PARAGRAPH = _typed(
    rich_text_section=_object("elements", elements=_SPANS),
    rich_text_preformatted=_object("elements", elements=_SPANS, border={"enum": [0, 1]}),
    rich_text_quote=_object("elements", elements=_SPANS, border={"enum": [0, 1]}),
)
_BLOCK = _typed(
    section=_block(
        text=_text(3000),
        fields=_list(_text(2000), 10),
        accessory=_typed(button=_BUTTON),
        expand=_FLAG,
    )
    | {"anyOf": [{"required": ["text"]}, {"required": ["fields"]}]},
    header=_block("text", text=_plain(150)),
    context=_block("elements", elements=_list(_text(3000), 10)),
    divider=_block(),
    actions=_block("elements", elements=_list(_typed(button=_BUTTON), 25)),
    input=_block(
        "label",
        "element",
        label=_plain(2000),
        element=_INPUT,
        hint=_plain(2000),
        optional=_FLAG,
        dispatch_action=_FLAG,
    ),
    rich_text=_block("elements", elements=_list(_PARAGRAPH)),
)
_MESSAGE = Draft202012Validator(_list(_BLOCK, 50, fewest=0))
_MODAL = Draft202012Validator(
    _typed(
        modal=_object(
            "title",
            "blocks",
            title=_plain(24),
            submit=_plain(24),
            close=_plain(24),
            blocks=_list(_BLOCK, 100, fewest=0),
            private_metadata=_string(3000, 0),
            callback_id=_string(255, 0),
            clear_on_close=_FLAG,
        )
    )
)


def message_problems(blocks: Any) -> list[str]:
    return _broken(_MESSAGE, blocks, "/blocks") or list(_conflicts(blocks))


def modal_problems(view: Any) -> list[str]:
    if problems := _broken(_MODAL, view, "/view"):
        return problems
    if "submit" not in view and any(block["type"] == "input" for block in view["blocks"]):
        return ["must define `submit` to use an input block in modals [json-pointer:/view]"]
    return list(_conflicts(view["blocks"]))


def with_ids(blocks: list[Json]) -> list[Json]:
    """Slack makes up each `block_id` and `action_id` that the app left out."""
    copy: list[Json] = json.loads(json.dumps(blocks))
    for block in copy:
        block.setdefault("block_id", secrets.token_urlsafe(4))
        for control in controls(block):
            control.setdefault("action_id", secrets.token_urlsafe(4))
    return copy


def controls(block: Json) -> list[Json]:
    if block["type"] == "actions":
        return list(block["elements"])
    return [block[key] for key in ("accessory", "element") if key in block]


def nodes(tree: Any) -> Iterator[Json]:
    """Every object in the tree, in the order in which it was written."""
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from nodes(child)


def _broken(validator: Draft202012Validator, value: Any, root: str) -> list[str]:
    problems = []
    for error in validator.iter_errors(value):
        pointer = "/".join([root, *map(str, error.absolute_path)])
        # The library's message begins with the value, which may be very long.
        problems.append(f"{error.message[-120:]} [json-pointer:{pointer}]")
    return problems


def _conflicts(blocks: list[Json]) -> Iterator[str]:
    yield from _repeats(blocks, "block_id")
    for block in blocks:
        yield from _repeats(controls(block), "action_id")
        for control in controls(block):
            options = control.get("options", [])
            yield from _repeats(options, "value")
            if "initial_option" in control and control["initial_option"] not in options:
                yield "`initial_option` must be one of the options"
    if sum(bool(node.get("focus_on_load")) for node in nodes(blocks)) > 1:
        yield "only one element may have `focus_on_load`"


def _repeats(items: list[Json], key: str) -> list[str]:
    counts = Counter(item[key] for item in items if key in item)
    return [f'`{key}` "{value}" already exists' for value, count in counts.items() if count > 1]
