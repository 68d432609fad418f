"""That a deadline approves only if a reviewer could have objected."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from chaos.evidence import ClockStep, Evidence, Silence, Strike

# Waypost allows 15 seconds. Its heartbeats and the probe each notice an outage a little late.
_OUTAGE_SECONDS = 22
# A server holds a failed vote in memory until it can store it. So it forgets the vote if it is
# killed, and reports it too late if it stands still or is cut off while another goes on.
_FORGETFUL_FAULTS = ("server killed", "server's child killed", "frozen", "partition", "upgrade")
# How long a deadline waits for a server's report.
_REPORT_SECONDS = 20


def taken_for_consent(evidence: Evidence) -> Iterator[tuple[str, str]]:
    approved = {
        id: silence
        for id, silence in evidence.silences.items()
        if (evidence.approvals.get(id, {}).get("decision") or {}).get("approved")
        # With a clock that is wrong, the deadline is not when the client takes it to be.
        and not _overlap(evidence.clock_steps, silence.sent_at, max(silence.began, silence.ended))
    }
    gaps = [
        (began, ended)
        for began, ended in pairwise(sorted(evidence.answered_at))
        if ended - began > _OUTAGE_SECONDS
    ]
    for id, silence in approved.items():
        if (seconds := _seconds_lost(silence, gaps)) > _OUTAGE_SECONDS:
            yield id, f"It was approved, though no server took a vote for {seconds:.0f} seconds."

    forgetful = [
        strike
        for strike in evidence.strikes
        if any(words in strike.fault for words in _FORGETFUL_FAULTS)
    ]
    for ballot in evidence.ballots:
        if ballot.failed_at is None or ballot.approval not in approved:
            continue
        deadline = approved[ballot.approval].ended
        if ballot.failed_at < deadline and not _overlap(
            forgetful, ballot.sent_at, deadline + _REPORT_SECONDS
        ):
            yield ballot.approval, f"It was approved, though a vote of {ballot.person} had failed."


def _seconds_lost(silence: Silence, gaps: list[tuple[float, float]]) -> float:
    """A gap in which the deadline falls counts until its end."""
    return sum(
        max(0, ended - max(began, silence.began)) for began, ended in gaps if began < silence.ended
    )


def _overlap(spans: Iterable[Strike | ClockStep], began: float, ended: float) -> bool:
    return any(each.began < ended and began < each.ended for each in spans)
