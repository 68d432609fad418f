"""Which person a Slack account stands for.

The email finds the person once, and from then on only the account's id counts. So changing an
address in Slack never makes anyone vote as someone else.
"""

from django.db import transaction
from django.db.models import Q

from approvals import audit, clock
from approvals.access import company_accounts
from approvals.audit import Entry
from approvals.models import Actor, EventType, Person, SlackAccount
from approvals.models.events import SYSTEM
from approvals.problems import NotEligible

_NOBODY = "Nobody in Waypost has the email address of this Slack account."


def person_of(user_id: str) -> Person | None:
    linked = Person.objects.filter(slack_account__user_id=user_id)
    return linked.select_related("slack_account").first()


@transaction.atomic
def link(user_id: str, email: str) -> Person:
    """For a full member of the workspace, with the address that Slack has confirmed."""
    found = Person.objects.lock(Q(email=company_accounts.folded(email)))
    if not found:
        raise NotEligible(_NOBODY)
    [person] = found
    if not person.is_active:
        raise NotEligible(f"The Waypost account {person.username} is deactivated.")
    if (holder := person_of(user_id)) == person:
        return person
    if holder:
        # Or one human could fill a quorum alone.
        raise NotEligible(f"This Slack account is linked to {holder.username}.")
    SlackAccount.objects.bulk_create([SlackAccount(person=person)], ignore_conflicts=True)
    free = SlackAccount.objects.filter(person=person, user_id=None)
    if not free.update(user_id=user_id, obstacle=None):
        raise NotEligible(
            f"Another Slack account is linked to {person.username}. An admin can unlink it."
        )
    _record(EventType.SLACK_LINKED, person, SYSTEM, user_id)
    return person


@transaction.atomic
def unlink(person: Person, *, by: Actor) -> None:
    """The next Slack account that has their address is linked, if they are active."""
    Person.objects.lock(Q(pk=person.pk))
    account = SlackAccount.objects.filter(person=person)
    user_id = account.values_list("user_id", flat=True).first()
    account.update(user_id=None, conversation=None, obstacle=None, checked_at=None)
    if user_id:
        _record(EventType.SLACK_UNLINKED, person, by, user_id)


def _record(type: EventType, person: Person, by: Actor, user_id: str) -> None:
    said = {"person": person.username, "slack_user": user_id}
    audit.record(Entry(type, by, clock.now(), said))
