"""Comparing leaves with the events and the records that they were made from."""

from collections.abc import Iterable, Iterator, Sequence

from waypost_client.proof.keys import SealKeys

from approvals import sql
from approvals.audit import contents, rows, signatures, tree
from approvals.audit.rows import EventRow
from approvals.audit.signatures import Signed
from approvals.audit.tree import LeafRow
from approvals.models import EventType

_RECORDS = {
    EventType.REGISTERED: "What it was registered with",
    EventType.EDITED: "A reviewer's edit of its draft",
    EventType.DECIDED: "Its decision or its final draft",
}
_PRUNINGS = sql.Statement(
    f"SELECT {sql.hex_of('id')}, event_id FROM approvals_tombstone WHERE id IN ($1)"
)


def faults(
    leaves: Sequence[LeafRow], events: Iterable[EventRow], public: SealKeys
) -> Iterator[tuple[str | None, str]]:
    """Each with its trail. `events` are all that should be those of these leaves."""
    unmatched, pairs = {leaf.event_id: leaf for leaf in leaves}, []
    unsound = {leaf for leaf in leaves if not leaf.is_sound}
    for leaf in leaves:
        if leaf in unsound:
            yield leaf.trail, f"Leaf {leaf.position}, of event {leaf.event_id}, was changed."
    for event in events:
        if (own := unmatched.pop(event.id, None)) is None:
            yield event.trail, f"{event} was inserted among sealed events, or lost its leaf."
        elif own not in unsound:
            pairs.append((own, event))
    yield from _changes(pairs, public)
    yield from _deletions([leaf for leaf in unmatched.values() if leaf not in unsound], public)


def erasures_among(events: Iterable[EventRow], public: SealKeys) -> list[Signed]:
    """One by a key that is not listed counts. It is reported apart, as what cannot be checked."""
    signed = (signatures.read(each, public) for each in events if each.type in signatures.ERASURES)
    return [each for each in signed if each.is_genuine is not False]


def prunings_of(ids: Iterable[str]) -> dict[str, int]:
    """For each that has a tombstone, the id of the event that is said to have pruned it."""
    return dict(rows.each_of(_PRUNINGS, ids))


def _changes(
    pairs: list[tuple[LeafRow, EventRow]], public: SealKeys
) -> Iterator[tuple[str | None, str]]:
    erased_up_to = _erasures([event for leaf, event in pairs if leaf.salt is None], public)
    recorded = dict[EventRow, LeafRow]()
    for leaf, event in pairs:
        data = event.data
        if leaf.facts != tree.digest(contents.facts_of(event, data)):
            yield leaf.trail, f"{event} was changed or moved after it was sealed."
        elif leaf.salt is None:
            if event.id > erased_up_to.get(event.trail, 0):
                yield leaf.trail, f"{event} has lost its salt, and no signed erasure explains it."
            elif data != contents.without_content(data):
                yield leaf.trail, f"{event} was given content after it was erased."
            elif leaf.record:
                recorded[event] = leaf
        elif not isinstance(leaf.salt, bytes) or leaf.data != tree.digest(data, leaf.salt):
            yield leaf.trail, f"{event} had its data changed after it was sealed."
        elif leaf.record:
            recorded[event] = leaf
    for event, text in contents.records_of(list(recorded)):
        leaf = recorded.pop(event)
        if leaf.salt is not None and leaf.record != tree.digest(text, leaf.salt):
            what = _RECORDS[EventType(event.type)]
            yield leaf.trail, f"Approval {leaf.trail}: {what} is not as event {event.id} sealed it."
    for event in recorded:
        yield event.trail, f"Approval {event.trail} was deleted. Event {event.id} sealed it."


def _erasures(events: list[EventRow], public: SealKeys) -> dict[str | None, int]:
    """By trail, the id of the event that erased it."""
    approvals = {event.approval for event in events if event.approval}
    runs = {event.run for event in events if event.run}
    found = erasures_among(rows.events_of(approvals, runs), public)
    return {each.event.trail: each.event.id for each in reversed(found)}


def _deletions(leaves: list[LeafRow], public: SealKeys) -> Iterator[tuple[str | None, str]]:
    pruned_by = prunings_of({leaf.trail for leaf in leaves if leaf.trail})
    named = dict[int, set[str]]()
    for event in rows.events_with(set(pruned_by.values())):
        pruning = signatures.read(event, public)
        if event.type == EventType.PRUNED and pruning.is_genuine is not False:
            named[event.id] = set(str(pruning.fields.get("ids")).split())
    for leaf in leaves:
        by = pruned_by.get(leaf.trail or "", 0)
        event_name = f"Event {leaf.event_id}" + (f" (of {leaf.trail})" if leaf.trail else "")
        if leaf.trail not in named.get(by, ()) or by < leaf.event_id:
            yield leaf.trail, f"{event_name} was deleted, and no signed pruning explains it."
        elif leaf.salt is not None:
            yield leaf.trail, f"{event_name} was given a salt after it was pruned."
