"""What an admin must know about changing a person's address or groups, or deactivating people."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.utils.text import Truncator, get_text_list

from approvals.access import shortages
from approvals.models import Approval, Group, NamedPolicy, Person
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
        listed = list_some(names, len(names))
        return f"The {pluralize(names, 'policy,policies')} {listed} {pluralize(names, 'asks,ask')}"

    def owned_by(address: str) -> str:
        owner = Reviewer("user", address)
        names = [name for name, policy in policies.items() if owner in policy.owners]
        if not names:
            return ""
        listed = list_some(names, len(names))
        return f"{address} owns the {pluralize(names, 'policy,policies')} {listed}"

    warnings = []
    if person.email != person.username and (loses := asking(person.email)):
        warnings.append(
            f"{loses} {person.email}. New approvals will go to whoever has that address, or to "
            f"nobody. To go on asking this person, write user:{person.username} there. "
            "Approvals that have already asked them stay with them."
        )
    if new != person.username and (gains := asking(new)):
        warnings.append(f"{gains} {new}, so {person.username} will be asked, and may vote.")
    if person.email != person.username and (loses := owned_by(person.email)):
        warnings.append(
            f"{loses}. Whoever has that address can read those approvals, in place of this "
            f"person. To keep them as an owner, write user:{person.username} there."
        )
    if new != person.username and (gains := owned_by(new)):
        warnings.append(f"{gains}, so {person.username} can read all those approvals.")
    return warnings


def about_deactivation(people: Collection[Person]) -> list[str]:
    leaving = {each.username for each in people}
    return _stranding(
        shortages.caused_by(lambda _, usernames: usernames - leaving), "will be,will be"
    )


def about_memberships(moves: Collection[tuple[str, Group, Person]]) -> list[str]:
    """Each was "added" or "removed". Call it before they are stored, and show it afterwards."""
    moved = defaultdict[tuple[str, Reviewer], set[str]](set)
    for verb, group, person in moves:
        if person.is_active:
            moved[verb, Reviewer("group", group.name)].add(person.username)
    if not any(verb == "removed" for verb, _ in moved):
        return []
    stranded = shortages.caused_by(
        lambda reviewer, usernames: (
            (usernames - moved["removed", reviewer]) | moved["added", reviewer]
        )
    )
    return _stranding(stranded, "is,are")


def _stranding(stranded: QuerySet[Approval], verbs: str) -> list[str]:
    if not (count := stranded.count()):
        return []
    titles = stranded.order_by("deadline_at").values_list("title", flat=True)[:_MOST_NAMED]
    listed = list_some([f"“{Truncator(title).chars(_LONGEST_TITLE)}”" for title in titles], count)
    return [
        f"{count:,} pending approval{pluralize(count)} {pluralize(count, verbs)} left with too few "
        f"people to vote: {listed}. You can add reviewers on the stuck page."
    ]


def list_some(names: list[str], count: int) -> str:
    more = [f"{count - _MOST_NAMED:,} more"] if count > _MOST_NAMED else []
    return str(get_text_list([*names[:_MOST_NAMED], *more], "and"))
