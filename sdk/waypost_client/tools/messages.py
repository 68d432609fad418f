"""What a model is told about its call: what happened, and what to do next."""

from waypost_client import exact
from waypost_client.errors import Unavailable
from waypost_client.reasons import why_not
from waypost_client.records import Approval, Decision, Json, Use

_LONGEST_VALUE = 2000

ALREADY_USED = (
    "This call was not run now, because its approval has already been used. "
    "An earlier attempt may have run it. Check its effect before you call it again."
)
TOO_LATE = (
    "This call was not run, because its approval came too long ago. "
    "If it is still needed, call it again to ask anew."
)


def pending(approval: Approval) -> str:
    return (
        f"This call has not run yet. It is waiting for a person's approval at {approval.url} "
        "To go on waiting, call again with exactly the same arguments."
    )


def refused(decision: Decision) -> str:
    return (
        f"This call was not run. {why_not(decision.raw)}\n"
        "Do not repeat it, or reach the same effect in another way. "
        "Change the call if the reason asks for that, or tell the user."
    )


def failed(error: Exception) -> str:
    later = "You may call it again later. " if isinstance(error, Unavailable) else ""
    return (
        f"This call was not run, because it could not be approved. {error}\n"
        f"Tell the user. {later}Do not reach the same effect in another way."
    )


def not_applied(why: str, approved: Json) -> str:
    wanted = "; ".join(f"{name} is {_value(approved, name)}" for name in approved) or "none"
    return (
        f"This call was not run, because a reviewer changed its arguments. {why}\n"
        f"Make a new call with only the arguments that the reviewer wants: {wanted}."
    )


def used(use: Use, edits: str) -> str:
    """For a run that is resumed again. `edits` is what `edited` gave."""
    if use.result is None:
        return f"{ALREADY_USED} {edits}".strip()
    ending = "ran it successfully. Do not repeat it." if use.result == "done" else "failed."
    return (
        "This call was not run now, because its approval has already been used. "
        f"An earlier attempt {ending} {edits}"
    ).strip()


def unfit(asked: Json, approved: Json, why: str) -> str:
    changes = _changes(asked, approved)
    return (
        f"This call was not run, because its approved arguments cannot be used. {why}\n"
        f"{changes and f'A reviewer had changed them: {changes}. '}"
        "Call it again with valid arguments, or tell the user."
    )


def edited(asked: Json, approved: Json) -> str:
    """Empty if the arguments are the same."""
    changes = _changes(asked, approved)
    return changes and f"A reviewer changed this call's arguments before it ran: {changes}."


def changed(before: Json, after: Json) -> list[str]:
    """The names of the arguments that differ."""
    return [
        name
        for name in {**before, **after}
        if name not in before or name not in after or not exact.same(before[name], after[name])
    ]


def _changes(asked: Json, approved: Json) -> str:
    return "; ".join(
        f"{name} is {_value(approved, name)} (you sent {_value(asked, name, 'none')})"
        for name in changed(asked, approved)
    )


def _value(arguments: Json, name: str, absent: str = "left out") -> str:
    if name not in arguments:
        return absent
    text = exact.dumps(arguments[name], ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}… (cut short)"
