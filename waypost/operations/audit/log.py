"""How far the audit log is sealed. Nothing here writes, or reads more as the trail grows."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import QuerySet

from approvals.audit import sealer
from approvals.audit.tree import BrokenLog
from approvals.models import Event, Leaf, Log


@dataclass(frozen=True)
class Sealed:
    events: int
    begun_at: datetime
    last_at: datetime


def sealed() -> Sealed | None:
    """None if the log has not begun. It raises `BrokenLog` if the sealer would refuse to go on."""
    last_at = last_sealed_at()
    # Asking for the seal would begin the log.
    if last_at is None and not Leaf.objects.exists():
        return None
    seal = sealer.current_seal()
    return Sealed(seal.size, seal.begun_at, last_at or seal.begun_at)


def damage() -> str | None:
    """Only what the sealer itself notices. `verifyaudit` finds the rest."""
    try:
        sealed()
    except BrokenLog as error:
        return str(error)
    return None


def last_sealed_at() -> datetime | None:
    return Log.objects.values_list("sealed_at", flat=True).first()


def unsealed_since() -> datetime | None:
    """The time of the next event to be sealed."""
    return _unsealed().values_list("at", flat=True).first()


def lag(now: datetime) -> timedelta:
    return max(now - (unsealed_since() or now), timedelta())


def count_unsealed(most: int) -> int:
    return _unsealed().values("id")[:most].count()


def _unsealed() -> QuerySet[Event]:
    try:
        return sealer.unsealed().order_by("id")
    except BrokenLog:
        # Nobody can tell where such a log ends. The metrics must still come, to report the damage.
        return Event.objects.none()
