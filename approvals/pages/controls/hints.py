"""What a schema allows, in a few words under its input. Each is a term that is checked."""

from approvals.schemas.checking import TYPE_NAMES
from approvals.schemas.terms import NUMERIC, Terms, worded


def hints(terms: Terms, types: set[str]) -> list[str]:
    """For an input that gives values of these JSON types."""
    limits = {name: terms.limits(name) for name in sorted(types)}
    if "string" in types:
        if terms.text_may_be_a_number and "number" not in types:
            limits["number"] = [limit for limit in limits["string"] if limit[0] in NUMERIC]
        limits["string"] = [limit for limit in limits["string"] if limit[0] not in NUMERIC]
    notes = []
    for name, found in limits.items():
        words = [" and ".join(worded(*limit) for limit in found)]
        if name == "string" and terms.format:
            words.insert(0, terms.format.words)
        # Where there is a choice of types, a limit binds only its own.
        is_sure = types == {name} or (name == "number" and terms.text_is_a_number)
        notes += [each if is_sure else f"as {TYPE_NAMES[name]}, {each}" for each in words if each]
    return [note[0].upper() + note[1:] for note in notes]
