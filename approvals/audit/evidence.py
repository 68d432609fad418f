"""Evidence: one approval's events, each with its proof under one seal."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Literal
from uuid import UUID

from typing_extensions import TypedDict
from waypost_client.proof.seals import Seal

from approvals import clock
from approvals.audit import approval_checks, contents, keys, rows, sealer, signatures, tree
from approvals.audit.refusals import refuse_if_log_is_damaged
from approvals.audit.rows import EventRow
from approvals.models import Event, EventType
from approvals.problems import NotFound, TooLarge, Unavailable
from approvals.snapshots import snapshot

# Of the events' data and records, in characters.
LARGEST = 24 * 1024 * 1024
# Each also has its facts and its proof, which take up to 2 KB.
MOST_EVENTS = 10_000
# A request seals what waits, but not a backlog.
_MOST_BATCHES = 3
_PATIENCE_SECONDS = 1


class ProvedEvent(TypedDict):
    position: int
    entry: str
    proof: list[str]
    facts: str
    # These three are null once it has been erased.
    salt: str | None
    data: str | None
    record: str | None


class Evidence(TypedDict):
    format: Literal["waypost/1 evidence"]
    approval_id: str
    issued_at: str
    seal: str
    events: list[ProvedEvent]
    kid: str
    signature: str


@refuse_if_log_is_damaged()
def of(approval_id: UUID, *, with_spot_check: bool) -> Evidence:
    """For a caller who may read the approval. A service is never shown a spot check."""
    if Event.objects.filter(approval_id=approval_id).order_by()[MOST_EVENTS:].exists():
        raise _too_large(f"{MOST_EVENTS:,} events")
    if evidence := _if_sealed(approval_id, with_spot_check):
        return evidence
    sealer.catch_up(most_batches=_MOST_BATCHES, patience=_PATIENCE_SECONDS)
    if evidence := _if_sealed(approval_id, with_spot_check):
        return evidence
    raise Unavailable("The latest events of this approval are not sealed yet. Try again soon.")


@snapshot()
def _if_sealed(approval_id: UUID, with_spot_check: bool) -> Evidence | None:
    trail = rows.events_of([approval_id.hex])
    # First, or a refusal would tell a service that a spot check waits to be sealed.
    shown = [event for event in trail if with_spot_check or event.type != EventType.CHECKED]
    if not shown:
        raise NotFound(f"There is no trail of an approval {approval_id.hex}.")
    if shown[-1].id > tree.last_sealed_event():
        return None
    approval_checks.refuse_if_altered(approval_id)
    return _evidence(approval_id.hex, shown, sealer.current_seal())


def _evidence(id: str, events: list[EventRow], seal: Seal) -> Evidence:
    proved, issued_at = list(_proved(id, events, seal.size)), clock.stamp(clock.now())
    # The events' numbers show that none is left out between two. This shows that none follows.
    positions = " ".join(str(each["position"]) for each in proved)
    whole = f"waypost/1 evidence\n{id}\n{issued_at}\n{seal.body}{positions}\n"
    return Evidence(
        format="waypost/1 evidence",
        approval_id=id,
        issued_at=issued_at,
        seal=str(seal),
        events=proved,
        kid=str(keys.signing().for_seals.kid),
        signature=signatures.signature_of(whole),
    )


def _proved(id: str, events: list[EventRow], size: int) -> Iterator[ProvedEvent]:
    leaves, room = {leaf.event_id: leaf for leaf in tree.leaves_of([id])}, LARGEST
    proofs = tree.proofs((leaves[event.id].position for event in events), size)
    for event, proof in zip(events, proofs, strict=True):
        leaf, data, record = leaves[event.id], event.data, None
        if leaf.salt and leaf.record:
            [(_, record)] = contents.records_of([event])
        if (room := room - len(data) - len(record or "")) < 0:
            raise _too_large("24 MB")
        yield ProvedEvent(
            position=leaf.position,
            entry=leaf.entry,
            proof=[b64encode(each).decode() for each in proof],
            facts=contents.facts_of(event, data),
            salt=leaf.salt.hex() if leaf.salt else None,
            data=data if leaf.salt else None,
            record=record,
        )


def _too_large(limit: str) -> TooLarge:
    return TooLarge(
        f"This approval's trail has over {limit}, which is too much for one file. "
        "An operator can check it with `waypost verifyaudit`."
    )
