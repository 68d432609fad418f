"""The named policies that a person owns. An owner reads all their approvals, and gains no vote.

What counts is the policy as it is now, never the copy that an approval keeps. So a new owner reads
earlier approvals too, and a former one loses access at once.
"""

from approvals import jsontext, sql
from approvals.access.seats import names_of
from approvals.models import Person
from approvals.problems import NotEligible

# A field that is not used is not stored, so only a policy with this in its text can have owners.
_HAS_OWNERS = '"owners":['
# A row with no policy for each of the person's groups, and then the policies that have owners.
_GROUPS_AND_POLICIES = sql.Statement("""
    SELECT name, NULL FROM approvals_group
    JOIN approvals_person_groups ON group_id = approvals_group.id WHERE person_id = $1
    UNION ALL SELECT name, rules FROM approvals_namedpolicy WHERE rules LIKE $2
""")


def policies_of(person: Person) -> list[str]:
    """Their names, in order."""
    _, policies = names_and_policies(person)
    return policies


def names_and_policies(person: Person) -> tuple[list[str], list[str]]:
    """The person's `reviewer_names` and `policies_of` in one query, so that owners add none."""
    rows = _GROUPS_AND_POLICIES.run(person.pk, f"%{_HAS_OWNERS}%")
    names = names_of(person, (group for group, policy in rows if policy is None))
    theirs = set(names if person.is_active else ())
    owned = (name for name, policy in rows if policy and not theirs.isdisjoint(_owners_in(policy)))
    return names, sorted(owned)


def _owners_in(stored: str) -> list[str]:
    return list(jsontext.loads(stored).get("owners", ()))


def only_reads(policy: str | None) -> NotEligible:
    return NotEligible(
        f"You can read this because you own the policy {policy}. "
        "Only its reviewers can vote, comment or hand it over."
    )
