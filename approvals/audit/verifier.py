"""Checking the whole record: the log against its seals, and everything else against the log.

It reads a page at a time, each in a snapshot of its own. So its memory is flat, it holds nothing
up, and work that goes on meanwhile, pruning and erasure included, raises no false alarm.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from waypost_client.proof.keys import SealKeys
from waypost_client.proof.seals import Seal

from approvals import sql
from approvals.audit import approval_checks, contents, leaf_checks, rows, sealer, signatures, tree
from approvals.audit.signatures import Signed
from approvals.audit.tree import BrokenLog, LeafRow, Tree
from approvals.models import EventType
from approvals.problems import quoted
from approvals.snapshots import snapshot

_UNLISTED = "is signed by a key that WAYPOST_SIGNING_KEYS no longer lists"
_APPROVAL_IDS = sql.Statement(
    f"SELECT {sql.hex_of('id')} FROM approvals_approval WHERE id > $1 ORDER BY id LIMIT 250"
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
        self._has_gaps = False
        # By a held seal's size: the log's root at that size, and the id of its last event then.
        self._roots = {0: (Tree().root, 0)}

    def findings(self) -> Iterator[Finding]:
        own = yield from self._log()
        yield from self._approvals()
        yield from self._held_seals(is_intact=own)
        yield from self._removals()

    def _log(self) -> Generator[Finding, None, bool]:
        """Gives whether the log is one that a listed key has sealed as it is."""
        grown, sizes = Tree(), {seal.size for _, seal in self._held}
        position, event_id, is_intact, is_last = rows.BEFORE_ALL, rows.BEFORE_ALL, True, False
        while not is_last:
            with snapshot():
                leaves = tree.page_of_leaves(position)
                up_to = max([event_id, *(leaf.event_id for leaf in leaves if leaf.is_sound)])
                events = rows.events_between(event_id, up_to)
                found = [fault for _, fault in leaf_checks.faults(leaves, events, self._public)]
                own = [_fault(text) for leaf in leaves for text in self._add(leaf, grown, sizes)]
                if is_last := len(leaves) < rows.PAGE:
                    own += self._own_seal(grown)
                    self.counts["unsealed"] = sealer.unsealed().count()
            is_intact &= not own
            yield from [*map(_fault, found), *own]
            position, event_id = leaves[-1].position if leaves else position, up_to
            self.counts["events"] += len(leaves)
            self._on_progress("events", self.counts["events"])
        return is_intact

    def _add(self, leaf: LeafRow, grown: Tree, sizes: set[int]) -> Iterator[str]:
        if leaf.position != grown.size:
            yield f"The log has leaf {leaf.position} where it should have leaf {grown.size}."
            self._has_gaps, grown.size = True, leaf.position
        if self._has_gaps:
            grown.size += 1
            return
        hashes = grown.add(leaf.own_hash if isinstance(leaf.hashes, bytes) else b"")
        if hashes != leaf.hashes:
            self._has_gaps = True
            first = leaf.position + 1 - 2 ** (len(hashes) // 32 - 1)
            yield (
                f"Leaves {first} to {leaf.position}, which end with event {leaf.event_id}, do not "
                "have the hashes that were sealed."
            )
        elif grown.size in sizes:
            self._roots[grown.size] = grown.root, leaf.event_id

    def _own_seal(self, grown: Tree) -> Iterator[Finding]:
        self.counts["leaves"] = grown.size
        try:
            self.seal = seal = sealer.stored_seal()
        except BrokenLog as error:
            yield _fault(str(error))
            return
        if seal is None:
            yield from [_fault("The log has leaves, but its own seal was deleted.")] * bool(
                grown.size
            )
        elif (is_genuine := seal.is_genuine(self._public)) is False:
            yield _fault("The log's own seal was changed: its signature is wrong.")
        elif grown.size != seal.size:
            what = "truncated" if grown.size < seal.size else "added to"
            yield _fault(
                f"The log was {what}: it has {grown.size:,} leaves, and sealed {seal.size:,}."
            )
        elif not self._has_gaps and grown.root != seal.root:
            yield _fault("The log was rebuilt: its root is not the one in its own seal.")
        elif is_genuine is None:
            yield Finding(Kind.NOTE, f"The log's own seal {_UNLISTED}.")

    def _approvals(self) -> Iterator[Finding]:
        after = "0" * 32
        while True:
            with snapshot():
                ids = [id for (id,) in _APPROVAL_IDS.run(after)]
                found = list(approval_checks.faults(ids, self._public))
            if not ids:
                break
            yield from map(_fault, found)
            after = ids[-1]
            self.counts["approvals"] += len(ids)
            self._on_progress("approvals", self.counts["approvals"])
        for (id,) in _LOST_APPROVALS.run():
            yield _fault(f"Approval {id} has votes, but is not stored.")

    def _held_seals(self, *, is_intact: bool) -> Iterator[Finding]:
        by_name, agreed_up_to = defaultdict[tuple[str, Kind, str], list[int]](list), 0
        for name, seal in sorted(self._held, key=lambda each: each[1].size):
            is_genuine = seal.is_genuine(self._public)
            root, _ = self._roots.get(seal.size, (None, 0))
            if is_genuine is False:
                kind, text = Kind.FAULT, "was itself changed or damaged: its signature is wrong."
            elif root != seal.root:
                kind = Kind.FAULT if is_genuine else Kind.UNCHECKED
                text = self._disagreement(seal, agreed_up_to, is_intact)
                text += "" if is_genuine else f" But that seal {_UNLISTED}."
            else:
                agreed_up_to = seal.size
                self.counts["seals"] += 1
                if is_genuine:
                    continue
                kind, text = Kind.NOTE, f"agrees with the log. It {_UNLISTED}."
            by_name[name, kind, text].append(seal.size)
        # A server's log may hold thousands, of which the same is true.
        for (name, kind, text), (size, *later) in by_name.items():
            more = f" So it is with {len(later):,} later seals there." if later else ""
            yield Finding(kind, f"The seal of {size:,} events in {name} {text}{more}")

    def _disagreement(self, seal: Seal, agreed_up_to: int, is_intact: bool) -> str:
        if self.seal is None or seal.origin != self.seal.origin:
            now = (
                f"was begun on {self.seal.begun_at:%Y-%m-%d at %H:%M} UTC"
                if self.seal
                else "is gone"
            )
            return (
                f"is of the log {seal.origin}, and this database's log {now}. Either the log was "
                "rebuilt or restarted, or the seal is of another installation."
            )
        if seal.size > self.counts["leaves"]:
            what = f"is longer than the log, which was truncated to {self.counts['leaves']:,}."
        else:
            since = f" The two part after the first {agreed_up_to:,}." if agreed_up_to else ""
            what = f"does not agree with the log.{since}"
        if not is_intact:
            return what
        return (
            f"{what} The log is whole in itself, as it is after a backup has been restored. A "
            "restore cannot be told from a rollback that hides something, so ask who made it."
        )

    def _removals(self) -> Iterator[Finding]:
        """Those since the earliest held seal are listed. Without one they are only counted."""
        sizes = [seal.size for _, seal in self._held]
        since = self._roots.get(min(sizes), (None, 0))[1] if sizes else rows.AFTER_ALL
        types = (*signatures.ERASURES, EventType.PRUNED, EventType.LOG_RESTARTED)
        after: int | None = rows.BEFORE_ALL
        while after is not None:
            with snapshot():
                events, after = rows.events_of_types(types, after)
                signed = [signatures.read(event, self._public) for event in events]
            for each in signed:
                yield from self._removal(each, is_listed=each.event.id > since)

    def _removal(self, signed: Signed, *, is_listed: bool) -> Iterator[Finding]:
        event, fields = signed.event, signed.fields
        by = quoted(str(contents.fields_of(event.actor).get("id")))
        why = f"by {by} at {event.at}, because: {quoted(str(fields.get('comment')))}"
        if event.type == EventType.LOG_RESTARTED:
            yield Finding(Kind.NOTE, f"Event {event.id}: the log was restarted {why}")
            return
        is_pruning = event.type == EventType.PRUNED
        if signed.is_genuine is False:
            yield _fault(f"{event} is forged or was changed: its signature is wrong.")
            return
        self.counts["prunings" if is_pruning else "erasures"] += 1
        if signed.is_genuine is None:
            yield Finding(Kind.UNCHECKED, f"{event} {_UNLISTED}. List that key, or give --keys.")
        if self.seal and fields.get("log") == self.seal.origin:
            for id in str(fields.get("altered")).split():
                yield _fault(f"{id} had been tampered with when event {event.id} removed it.")
        if is_listed and is_pruning:
            what = f"approvals: {fields.get('approvals')}, runs: {fields.get('runs')}"
            yield Finding(Kind.NOTE, f"Event {event.id}: pruned at {event.at} ({what}).")
        elif is_listed:
            what = f"{'approval' if event.approval else 'run'} {event.trail}"
            yield Finding(Kind.NOTE, f"Event {event.id}: {what} was erased {why}")


def _fault(text: str) -> Finding:
    return Finding(Kind.FAULT, text)
