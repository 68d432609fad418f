"""That enough different people approved the very draft that was approved."""

from collections.abc import Iterator

from chaos.evidence import Ballot, Evidence, Json
from chaos.plan import REVIEWERS
from chaos.policies import QUORUM, QUORUM_POLICY, SECOND_STAGE_ABOVE, STAND_INS, TREASURY


def short(evidence: Evidence) -> Iterator[tuple[str, str]]:
    taken = evidence.taken_ballots()
    for id, final in evidence.approvals.items():
        is_approved = (final["policy"], final["status"]) == (QUORUM_POLICY, "approved")
        if is_approved and (lack := shortfall(final["decision"]["draft"], taken.get(id, []))):
            yield id, lack


def shortfall(draft: Json, taken: list[Ballot]) -> str | None:
    people = {each.person for each in taken if (each.action, each.draft) == ("approve", draft)}
    # A stand-in with a vote of their own casts that one. Any other casts the absent person's.
    seats = {name if name in TREASURY else STAND_INS.get(name) for name in people} & {*TREASURY}
    if len(seats) < QUORUM:
        return f"Only {len(seats)} of the treasury's votes are for its final draft."
    if draft["data"]["amount"] > SECOND_STAGE_ABOVE and not people & {*REVIEWERS}:
        return "Its final draft needs the second stage, where nobody approved it."
    return None
