"""An approval that asked someone by their email address stays with them when the address changes.

Its asks are rewritten at that moment, so that registering and voting need not look anyone up.
"""

from collections.abc import Iterable
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef

from approvals import jsontext
from approvals.models import Approval, Ask, Person, Status
from approvals.policy.names import Reviewer


def refuse_release(person: Person) -> None:
    """An approval from before they were active knows its requester only by the address."""
    requested = Approval.objects.filter(status=Status.PENDING, requester=person.email)
    if person.email != person.username and (approval := requested.first()):
        raise ValidationError(
            f"{person.email} requested the approval {approval.pk.hex}, and could vote on it "
            "with another address. Change the address when that approval has ended."
        )


def release(person: Person) -> None:
    """Call it in the transaction that changes the person's email, before the change is saved.

    Saving an email locks out that person's votes, which must not happen while this waits for one.
    """
    if person.email == person.username:
        return
    refuse_release(person)
    address, name = f"user:{person.email}", f"user:{person.username}"
    _keep_pending_apart(person, address)
    in_the_stage = Ask.objects.filter(approval=OuterRef("approval"), stage=OuterRef("stage"))
    by_address, by_name = (Ask.objects.filter(reviewer=each) for each in (address, name))
    by_name.filter(Exists(in_the_stage.filter(reviewer=address))).update(named_as=address)
    by_address.filter(Exists(in_the_stage.filter(reviewer=name))).delete()
    by_address.update(reviewer=name, named_as=address)


def _keep_pending_apart(person: Person, address: str) -> None:
    """They no longer need the same people as those that ask for the address from now on."""
    asking = Ask.objects.filter(reviewer=address).values("approval")
    pending = Approval.objects.filter(status=Status.PENDING, pk__in=asking)
    locked = pending.order_by("pk").select_for_update(no_key=True)
    for seating in set(locked.values_list("seating", flat=True)):
        apart = jsontext.digest([seating, address, person.username])[-32:]
        pending.filter(seating=seating).update(seating=apart)


def former_holders(approvals: Iterable[Approval]) -> dict[tuple[UUID, Reviewer], Reviewer]:
    """Whom each open stage asked by an address that is no longer theirs, by approval and address.

    It takes no query unless a policy names an address.
    """
    stages = {
        each.pk: each.stage
        for each in approvals
        if any("@" in reviewer.name for reviewer in each.policy.everyone_asked)
    }
    asks = Ask.objects.filter(approval__in=stages, named_as__isnull=False)
    return {
        (ask.approval_id, Reviewer.stored(ask.named_as)): Reviewer.stored(ask.reviewer)
        for ask in asks
        if ask.named_as and ask.stage == stages[ask.approval_id]
    }
