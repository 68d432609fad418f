"""A request to be mailed a password link. Anyone can make one for any address."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q

from approvals import clock
from approvals.access import password_links
from approvals.models import Mailbox, Notice, NoticeStatus, Person, Reason
from approvals.notices import announcing

# A repeat within this time, such as a double click, must not end the link that is on its way.
_ONE_IN = timedelta(minutes=1)


@transaction.atomic
def queue(person: Person) -> None:
    """The mail queue makes the link as it sends it, so none is stored."""
    [person] = Person.objects.lock(Q(pk=person.pk))
    now = clock.now()
    # With the status, because the index begins with it.
    earlier = Notice.objects.filter(
        status__in=NoticeStatus.values, mailbox_id=person.pk, reason=Reason.PASSWORD_LINK
    )
    if earlier.filter(queued_at__gt=now - _ONE_IN, comment=password_links.stamp(person)).exists():
        return
    password_links.end_all(person)
    # It waits for no turn. The mailbox is locked before its notices, as the mail queue does it.
    Mailbox.objects.filter(pk=person.pk, lease_token=None, due_at__gt=now).update(due_at=now)
    earlier.delete()
    announcing.tell(person, Reason.PASSWORD_LINK, now, comment=password_links.stamp(person))
