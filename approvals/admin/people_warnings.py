"""What an admin must know before changing a person's address, or deactivating people."""

from collections.abc import Collection

from django.db import transaction
from django.template.defaultfilters import pluralize
from django.utils.text import Truncator, get_text_list

from approvals.access import shortages
from approvals.models import Approval, NamedPolicy, Person, Status
from approvals.policy.definition import Policy
from approvals.policy.names import Reviewer

_MOST_NAMED = 5
_LONGEST_TITLE = 80


def about_address(person: Person, new: str) -> list[str]:
    """`person` still has the old address."""
    policies = {each.name: Policy.stored(each.rules) for each in NamedPolicy.objects.all()}

    def asking(address: str) -> str:
        reviewer = Reviewer("user", address)
        names = [name for name, policy in policies.items() if reviewer in policy.everyone_asked]
        if not names:
            return ""
        listed = _listed(names, len(names))
        return f"The {pluralize(names, 'policy,policies')} {listed} {pluralize(names, 'asks,ask')}"

    warnings = []
    if person.email != person.username and (loses := asking(person.email)):
        warnings.append(
            f"{loses} {person.email}. New approvals will go to whoever has that address, or to "
            f"nobody. To go on asking this person, write user:{person.username} there. "
            "Approvals that have already asked them stay with them."
        )
    if new != person.username and (gains := asking(new)):
        warnings.append(f"{gains} {new}, so {person.username} will be asked, and may vote.")
    return warnings


def about_deactivation(people: Collection[Person]) -> list[str]:
    """It is tried and undone, so that this and the stuck page cannot disagree."""
    before = shortages.by_seating()
    with transaction.atomic():
        Person.objects.filter(pk__in=[each.pk for each in people]).update(is_active=False)
        after = shortages.by_seating()
        transaction.set_rollback(True)
    stranded = Approval.objects.filter(status=Status.PENDING, seating__in=set(after) - set(before))
    if not (count := stranded.count()):
        return []
    titles = stranded.order_by("deadline_at").values_list("title", flat=True)[:_MOST_NAMED]
    listed = _listed([f"“{Truncator(title).chars(_LONGEST_TITLE)}”" for title in titles], count)
    return [
        f"{count:,} pending approval{pluralize(count)} will be left with too few people to vote: "
        f"{listed}. You can then add reviewers on the stuck page."
    ]


def _listed(names: list[str], count: int) -> str:
    more = [f"{count - _MOST_NAMED:,} more"] if count > _MOST_NAMED else []
    return str(get_text_list([*names[:_MOST_NAMED], *more], "and"))
