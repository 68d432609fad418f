"""The rounds under one key: after a refusal, another draft revises the one that was refused.

The first round has the key itself. Each later key names the round before it by its random id, so
two processes that ask at once meet at one key, and no key of the caller's own is taken.
"""

from typing import Any

from waypost_client import attachments, calls, exact
from waypost_client.errors import KeyReused
from waypost_client.exchanging import Call
from waypost_client.records import Approval

MOST_ROUNDS = 20
_LONGEST_KEY = 500


def register_round(title: str, *, key: str, **fields: Any) -> Call[Approval]:
    """The round that has this draft's data and these files, or else the next.

    Raises `KeyReused` if none may open. A round that was pruned or erased may have been
    approved, so `Pruned` or `Erased` ends the search.
    """
    files = yield from attachments.upload_all(fields.get("attachments"))
    own_key, fields["attachments"] = key, files
    for _ in range(MOST_ROUNDS):
        try:
            return (yield from calls.register(title, key=own_key, **fields))
        except KeyReused:
            found = yield from calls.approvals(key=own_key)
            if not found or (own_key != key and found[0].raw["revises"] != fields["revises"]):
                raise
            taken = found[0]
            is_refused = taken.decision is not None and not taken.decision
            has_the_files = set(taken.attachments) == set(files)
            if has_the_files and exact.same(taken.draft.data, fields["draft"]["data"]):
                # Another title or deadline is no correction, and is not what a yes was given to.
                if is_refused:
                    return taken
                raise
        if not is_refused:
            other = "arguments" if has_the_files else "files"
            raise _closed(f"{key!r} is {taken.status} with other {other}, at {taken.url}")
        own_key, fields["revises"] = f"round/{taken.id}/{key}"[:_LONGEST_KEY], taken.id
    raise _closed(f"{key!r} has been refused in {MOST_ROUNDS} rounds, which is the most.")


def _closed(why: str) -> KeyReused:
    detail = f"No new round was opened: {why}"
    return KeyReused(detail, 422, "key_reused", {"/key": detail})
