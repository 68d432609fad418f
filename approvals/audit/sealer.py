"""Sealing: making events into leaves of the log, in the order of their ids, and signing its root.

A sealer takes no lock. It works out a batch from the stored seal, and stores that batch only if the
seal is still the same. So any number may compete, and one that is killed leaves nothing half done.
"""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from secrets import token_bytes

from django.db import transaction
from django.db.models import QuerySet
from waypost_client.proof.seals import Seal, new_origin, seals_in
from waypost_client.proof.tree import EMPTY_ROOT, leaf_hash

from approvals import clock, sql
from approvals.audit import contents, keys, rows, tree
from approvals.audit.rows import EventRow
from approvals.audit.transactions import wait_for_writers
from approvals.audit.tree import BrokenLog, LeafRow, Tree
from approvals.audit.writer import Entry, record
from approvals.models import Actor, Event, EventType, Leaf, Log
from approvals.snapshots import snapshot
from approvals.work import leases
from approvals.work.models import RETIRED, Chore
from approvals.work.queues import Queue

logger = logging.getLogger(__name__)

BETWEEN_BATCHES = timedelta(seconds=2)
# A process writes the seal to its log this often, if it has changed; and this often if it has not.
_LOG_NEW_SEAL, _LOG_SAME_SEAL = timedelta(minutes=1), timedelta(days=1)
# For a transaction that may yet commit an event with a lower id.
_PATIENCE_SECONDS = 5
_SALT = 32
_NEVER = datetime.min.replace(tzinfo=UTC)

_HAS_NEWS = sql.Statement("""
    SELECT COALESCE((SELECT MAX(id) FROM approvals_event), 0)
        > COALESCE((SELECT event_id FROM approvals_leaf ORDER BY position DESC LIMIT 1), 0)
""")


@dataclass(frozen=True)
class Batch:
    # The seal that it follows, as stored. None if it begins the log.
    follows: str | None
    leaves: list[LeafRow]
    seal: Seal

    @property
    def is_full(self) -> bool:
        return len(self.leaves) == rows.PAGE


def stored_seal() -> Seal | None:
    """Its signature is not checked. It raises `BrokenLog` if what is stored is no seal."""
    text = Log.objects.values_list("seal", flat=True).first()
    if text is None:
        return None
    seal = next(seals_in(str(text)), None)
    if seal is None or str(seal) != text:
        raise BrokenLog("The log's own seal cannot be read.")
    return seal


def current_seal() -> Seal:
    """The latest, signed by the key that signs now. It raises `BrokenLog`, and seals no event."""
    if not Log.objects.exists():
        _seal_up_to(rows.BEFORE_ALL)
    with snapshot():
        return _batch_up_to(rows.BEFORE_ALL).seal


def unsealed() -> QuerySet[Event]:
    return Event.objects.filter(id__gt=tree.last_sealed_event())


def catch_up(*, most_batches: float = float("inf"), patience: float = _PATIENCE_SECONDS) -> bool:
    """Seal the events that wait now. False if it gave up first. It raises `BrokenLog`."""
    last = rows.last_event_id()
    if tree.last_sealed_event() < last and not wait_for_writers(patience):
        return False
    while tree.last_sealed_event() < last and most_batches > 0:
        if not _seal_up_to(last).leaves:
            return True
        most_batches -= 1
    return tree.last_sealed_event() >= last


@transaction.atomic
def restart(by: Actor, reason: str) -> None:
    """Give the log up. The next batch begins another, of the events as they are now."""
    old = Log.objects.select_for_update().values_list("seal", flat=True).first()
    Log.objects.all().delete()
    Leaf.objects.all().delete()
    record(Entry(EventType.LOG_RESTARTED, by, clock.now(), {"comment": reason, "seal": old}))


def _seal_up_to(event_id: int) -> Batch:
    with snapshot():
        batch = _batch_up_to(event_id)
    _store(batch)
    return batch


def _batch_up_to(event_id: int) -> Batch:
    """In a snapshot. No event up to that id may be still to commit."""
    stored, last = stored_seal(), tree.last_leaf()
    seal = stored or Seal(new_origin(clock.now()), 0, EMPTY_ROOT)
    ends_well = last.is_sound and last.position == seal.size - 1 if last else seal.size == 0
    # Signing on from a tree that someone else has written would vouch for it.
    if not ends_well or (grown := Tree.stored(seal.size)).root != seal.root:
        raise BrokenLog("The log's leaves are not those of its own seal.")
    is_genuine = seal.is_genuine(keys.public_seal_keys()) if stored else True
    if is_genuine is False:
        raise BrokenLog("The signature of the log's own seal is wrong.")
    if is_genuine is None:
        logger.warning("The last seal is by a key that WAYPOST_SIGNING_KEYS no longer lists.")
    leaves = _leaves_for(rows.page_of_events(last.event_id if last else 0, event_id), grown)
    new = Seal(seal.origin, grown.size, grown.root).signed_by(keys.signing().seal_key)
    return Batch(str(stored) if stored else None, leaves, new)


def _leaves_for(events: list[EventRow], grown: Tree) -> list[LeafRow]:
    random = token_bytes(_SALT * len(events))
    salts = {event.id: random[_SALT * at : _SALT * (at + 1)] for at, event in enumerate(events)}
    records = {
        event.id: tree.digest(text, salts[event.id]) for event, text in contents.records_of(events)
    }
    numbers = tree.last_numbers({event.trail for event in events if event.trail})
    leaves = []
    for event in events:
        number, data, salt = 0, event.data, salts[event.id]
        # A spot check has no number, since a service would see the gap that it leaves.
        if (trail := event.trail) and event.type != EventType.CHECKED:
            number = numbers[trail] = numbers.get(trail, 0) + 1
        digests = tree.digest(contents.facts_of(event, data)), tree.digest(data, salt)
        leaf = LeafRow(grown.size, event.id, trail, number, *digests, records.get(event.id), salt)
        leaves.append(LeafRow(*leaf[:-1], hashes=grown.add(leaf_hash(leaf.entry))))
    return leaves


def _store(batch: Batch) -> bool:
    """False if another sealer was first."""
    if (text := str(batch.seal)) == batch.follows:
        return True
    with transaction.atomic():
        values = {"seal": text, "sealed_at": clock.now()}
        if batch.follows is None:
            _, is_first = Log.objects.get_or_create(pk=1, defaults=values)
        else:
            is_first = Log.objects.filter(seal=batch.follows).update(**values) > 0
        if is_first:
            tree.store(batch.leaves)
    return is_first


class Sealing(Queue[Chore, Batch | None]):
    """Its one row only spares processes from working out the same batch."""

    name = "sealing"
    capacity = 1
    slack_seconds = BETWEEN_BATCHES.total_seconds()

    def __init__(self) -> None:
        self._looked_at = self._considered_at = self._logged_at = _NEVER
        self._is_behind = False
        self._logged: str | None = None
        self._batch: Batch | None = None

    def rows(self) -> QuerySet[Chore]:
        return Chore.objects.filter(name=self.name)

    def on_duty(self, now: datetime) -> None:
        """Keeps a copy of the seal outside the database."""
        if abs(now - self._considered_at) < _LOG_NEW_SEAL:
            return
        seal = Log.objects.values_list("seal", flat=True).first()
        self._considered_at = now if seal else _NEVER
        if seal and (seal != self._logged or abs(now - self._logged_at) >= _LOG_SAME_SEAL):
            logger.info("The audit log's seal: %s", " ".join(seal.split()))
            self._logged, self._logged_at = seal, now

    def is_resting(self, now: datetime) -> bool:
        if not self._is_behind and abs(now - self._looked_at) < BETWEEN_BATCHES:
            return True
        self._looked_at, self._is_behind = now, False
        [(has_news,)] = _HAS_NEWS.run()
        if has_news:
            Chore.objects.get_or_create(name=self.name, defaults={"due_at": now})
        return not has_news

    def load(self, row: Chore) -> None:
        # Before the settling transaction, which on SQLite makes every other writer wait.
        last, self._batch = rows.last_event_id(), None
        if wait_for_writers(_PATIENCE_SECONDS):
            with snapshot():
                self._batch = _batch_up_to(last)

    def perform(self, row: Chore) -> Batch | None:
        return self._batch

    def settle(self, row: Chore, outcome: Batch | None) -> None:
        leases.held(row).update(**{**RETIRED, "due_at": clock.now()})
        self._is_behind = outcome is not None and _store(outcome) and outcome.is_full
