"""Checking the whole record: the log against its seals, and everything else against the log.

It reads a page at a time, each in a snapshot of its own. So its memory is flat, it holds nothing
up, and work that goes on meanwhile, pruning and erasure included, raises no false alarm.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import chain

from waypost_client.proof.keys import SealKeys
from waypost_client.proof.seals import Seal

from approvals import sql
from approvals.audit import approval_checks, contents, leaf_checks, rows, sealer, signatures, tree
from approvals.audit.rows import EventRow
from approvals.audit.signatures import Signed
from approvals.audit.tree import BrokenLog, LeafRow, Tree
from approvals.models import Event, EventType
from approvals.problems import quoted
from approvals.snapshots import snapshot

_UNLISTED = "is signed by a key that is no longer listed in WAYPOST_SIGNING_KEYS"
_APPROVALS_AT_ONCE = 250
_FIRST_APPROVALS, _NEXT_APPROVALS = (
    sql.Statement(f"SELECT {sql.hex_of('id')} FROM approvals_approval {rest} ORDER BY id LIMIT $1")
    for rest in ("", "WHERE id > $2")
)
_LOST_APPROVALS = sql.Statement(f"""
    SELECT DISTINCT {sql.hex_of("approval_id")} FROM approvals_vote AS vote
    WHERE NOT EXISTS (SELECT 1 FROM approvals_approval WHERE id = vote.approval_id) LIMIT 1000
""")


class Kind(Enum):
    FAULT = "Fault"
    # It may be in order, but that takes a key which is not at hand.
    UNCHECKED = "Cannot be checked"
    NOTE = "Note"


@dataclass(frozen=True)
class Finding:
    kind: Kind
    text: str


class Verifier:
    def __init__(
        self,
        held: Sequence[tuple[str, Seal]],
        public: SealKeys,
        on_progress: Callable[[str, int], None] = lambda noun, count: None,
    ) -> None:
        """`held` are the seals that were kept outside the database, each with a name for it."""
        self._held, self._public, self._on_progress = held, public, on_progress
        self.counts = Counter[str]()
        self.seal: Seal | None = None
        # Whether everything in the database agrees, under a seal by a listed key.
        self._is_whole = True
        # The first leaf that does not fit leaves no tree to compare the later ones with.
        self._grown: Tree | None = Tree()
        self._next_position = self._last_event = 0
        self._held_sizes = {seal.size for _, seal in held}
        # By a held seal's size: the log's root at that size, and the id of its last event then.
        self._roots = {0: (Tree().root, 0)}

    def findings(self) -> Iterator[Finding]:
        with rows.reading_any_text():
            for finding in chain(self._log(), self._approvals()):
                self._is_whole = False
                yield finding
            yield from self._held_seals()
            yield from self._removals()

    def _log(self) -> Iterator[Finding]:
        position, event_id, is_last = rows.BEFORE_ALL, rows.BEFORE_ALL, False
        while not is_last:
            with snapshot():
                leaves = tree.page_of_leaves(position)
                sound = (leaf.event_id for leaf in reversed(leaves) if leaf.is_sound)
                up_to = max(event_id, next(sound, event_id))
                events = rows.events_between(event_id, up_to)
                found = [
                    _fault(text) for _, text in leaf_checks.faults(leaves, events, self._public)
                ]
                found += [_fault(text) for leaf in leaves if (text := self._add(leaf))]
                self.counts["events"] += len(leaves)
                if is_last := len(leaves) < rows.PAGE:
                    found += self._own_seal(up_to)
                    self.counts["unsealed"] = Event.objects.filter(id__gt=up_to).count()
            yield from found
            position, event_id = leaves[-1].position if leaves else position, up_to
            self._on_progress("events", self.counts["events"])

    def _add(self, leaf: LeafRow) -> str | None:
        """Gives what is wrong with its place in the tree."""
        expected, earlier, grown = self._next_position, self._last_event, self._grown
        if isinstance(leaf.position, int) and isinstance(leaf.event_id, int):
            self._next_position, self._last_event = leaf.position + 1, leaf.event_id
        if leaf.position != expected or self._last_event < earlier:
            self._grown = None
            return (
                f"Leaves were deleted or moved: event {earlier} should be followed by leaf "
                f"{expected}, of a later event, and not by leaf {leaf.position}, of event "
                f"{leaf.event_id}."
            )
        if grown is None:
            return None
        hashes = grown.add(leaf.own_hash if isinstance(leaf.hashes, bytes) else b"")
        if hashes != leaf.hashes:
            self._grown = None
            # The last of its hashes covers as many leaves as the lowest bit of the size says.
            count = grown.size & -grown.size
            return (
                f"The log's hashes were changed, within the {count:,} events that end with "
                f"event {leaf.event_id}."
            )
        if grown.size in self._held_sizes:
            self._roots[grown.size] = grown.root, leaf.event_id
        return None

    def _own_seal(self, last_event: int) -> Iterator[Finding]:
        size = self.counts["events"]
        try:
            self.seal = seal = sealer.stored_seal()
        except BrokenLog as error:
            yield _fault(str(error))
            return
        if seal is None:
            if size:
                yield _fault("The log has leaves, but its own seal was deleted.")
        elif (is_genuine := seal.is_genuine(self._public)) is False:
            yield _fault("The log's own seal was changed: its signature is wrong.")
        elif size != seal.size:
            lost = "truncated" if self._next_position == size else "cut"
            what = lost if size < seal.size else "added to"
            after = Event.objects.filter(id__gt=last_event).values_list("id", flat=True).first()
            end = f" It ends with event {last_event}." if last_event > 0 else ""
            end += f" Event {after} is the first without a leaf." if after else ""
            yield _fault(
                f"The log was {what}: it has {size:,} events, and its own seal is of "
                f"{seal.size:,}.{end}"
            )
        elif self._grown and self._grown.root != seal.root:
            yield _fault("The log was rebuilt: its root is not the one in its own seal.")
        elif is_genuine is None:
            # Anyone can sign with such a key. A seal that was kept outside needs no signature.
            is_held = any(held.body == seal.body for _, held in self._held)
            kind = Kind.NOTE if is_held else Kind.UNCHECKED
            yield Finding(kind, f"The log's own seal {_UNLISTED}.")

    def _approvals(self) -> Iterator[Finding]:
        after, is_last = None, False
        while not is_last:
            with snapshot():
                if after is None:
                    ids = [id for (id,) in _FIRST_APPROVALS.run(_APPROVALS_AT_ONCE)]
                else:
                    ids = [id for (id,) in _NEXT_APPROVALS.run(_APPROVALS_AT_ONCE, after)]
                faults = approval_checks.faults(ids, rows.events_of(ids), self._public)
                found = [_fault(text) for _, text in faults]
            # A damaged id may be read as less than it is, and so come up again.
            is_last = len(ids) < _APPROVALS_AT_ONCE or ids[-1] == after
            after = ids[-1] if ids else None
            yield from found
            self.counts["approvals"] += len(ids)
            self._on_progress("approvals", self.counts["approvals"])
        for (id,) in _LOST_APPROVALS.run():
            yield _fault(f"Approval {id} has votes, but is not stored.")

    def _held_seals(self) -> Iterator[Finding]:
        alike, agreed_up_to = defaultdict[tuple[str, Kind, str], list[int]](list), 0
        for name, seal in sorted(self._held, key=lambda each: each[1].size):
            is_genuine = seal.is_genuine(self._public)
            if is_genuine is False:
                kind, text = Kind.FAULT, "was itself changed or damaged: its signature is wrong."
            elif not self._agrees(seal):
                kind = Kind.FAULT if is_genuine else Kind.UNCHECKED
                text = self._disagreement(seal, agreed_up_to)
                text += "" if is_genuine else f" But that seal {_UNLISTED}."
            else:
                agreed_up_to = seal.size
                self.counts["seals"] += 1
                if is_genuine:
                    continue
                kind, text = Kind.NOTE, f"agrees with the log. It {_UNLISTED}."
            alike[name, kind, text].append(seal.size)
        # A server's log may hold thousands, of which the same is true.
        for (name, kind, text), (size, *later) in alike.items():
            more = f" Later seals there of which this is true: {len(later):,}." if later else ""
            yield Finding(kind, f"The seal of {size:,} events in {name} {text}{more}")

    def _agrees(self, seal: Seal) -> bool:
        root, _ = self._roots.get(seal.size, (None, 0))
        return root == seal.root and (self.seal is None or self.seal.origin == seal.origin)

    def _disagreement(self, seal: Seal, agreed_up_to: int) -> str:
        if self.seal is None:
            return (
                f"is of a log begun on {begun(seal)}. This database has no log, or no seal of it."
            )
        if seal.origin != self.seal.origin:
            return (
                f"is of another log, begun on {begun(seal)}. This database's log was begun on "
                f"{begun(self.seal)}. Either it was rebuilt or restarted, or the seal is of "
                "another installation."
            )
        if seal.size > self.counts["events"]:
            what = f"is longer than the log, which has only {self.counts['events']:,}."
        else:
            what = "does not agree with the log."
        if agreed_up_to:
            what += f" An earlier seal vouches for the first {agreed_up_to:,}."
        if not self._is_whole:
            return what
        return (
            f"{what} The database is whole in itself, as it is after a backup has been restored. "
            "A restore looks the same as a rollback that hides something, so ask who made it."
        )

    def _removals(self) -> Iterator[Finding]:
        """Those since the earliest seal that agrees are listed. Without a seal they are counted."""
        ends = [self._roots[seal.size][1] for _, seal in self._held if self._agrees(seal)]
        since = min(ends, default=0 if self._held else rows.AFTER_ALL)
        types = (*signatures.ERASURES, EventType.PRUNED, EventType.LOG_RESTARTED)
        after: int | None = rows.BEFORE_ALL
        while after is not None:
            with snapshot():
                events, after = rows.events_of_types(types, after)
                found = [each for event in events for each in self._removal(event, since)]
            yield from found

    def _removal(self, event: EventRow, since: int) -> Iterator[Finding]:
        signed = signatures.read(event, self._public)
        fields, is_pruning = signed.fields, event.type == EventType.PRUNED
        by = quoted(contents.fields_of(event.actor).get("id"))
        why = f"by {by} at {event.at}. The reason: {quoted(fields.get('comment'))}"
        if event.type == EventType.LOG_RESTARTED:
            yield Finding(Kind.NOTE, f"Event {event.id}: the log was restarted {why}")
            return
        if signed.is_genuine is False:
            yield _fault(f"{event} is forged or was changed: its signature is wrong.")
            return
        if fault := self._misuse(signed):
            yield _fault(f"{event} {fault}")
            return
        self.counts["prunings" if is_pruning else "erasures"] += 1
        if signed.is_genuine is None:
            yield Finding(Kind.UNCHECKED, f"{event} {_UNLISTED}.")
        for id in signed.altered_in(self.seal):
            verb = "pruned" if is_pruning else "erased"
            yield _fault(
                f"Approval or run {id} had been changed before event {event.id} {verb} it."
            )
        if event.id > since and is_pruning:
            what = f"Approvals: {fields.get('approvals')}. Runs: {fields.get('runs')}."
            ended = f"what had ended before {fields.get('ended_before')}"
            yield Finding(Kind.NOTE, f"Event {event.id}: {ended} was pruned at {event.at}. {what}")
        elif event.id > since:
            what = f"{'approval' if event.approval else 'run'} {event.trail}"
            yield Finding(Kind.NOTE, f"Event {event.id}: {what} was erased {why}")

    def _misuse(self, signed: Signed) -> str | None:
        """A copy of a signed event has a good signature too."""
        event = signed.event
        if event.type == EventType.PRUNED:
            ids = str(signed.fields.get("ids")).split()
            pruned_by = leaf_checks.prunings_of(ids)
            if id := next((id for id in ids if pruned_by.get(id) != event.id), None):
                return f"is a copy, or the tombstone of {id} was changed or deleted."
            return None
        ids = [event.trail] if event.trail else []
        trail = rows.events_of(approvals=ids) if event.approval else rows.events_of(runs=ids)
        for other in leaf_checks.erasures_among(trail, self._public):
            is_same = (other.event.at, other.fields) == (event.at, signed.fields)
            if is_same and other.event.id < event.id:
                return f"is a copy of event {other.event.id}."
        return None


def begun(seal: Seal) -> str:
    return f"{seal.begun_at:%Y-%m-%d at %H:%M:%S} UTC"


def _fault(text: str) -> Finding:
    return Finding(Kind.FAULT, text)
