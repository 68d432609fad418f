"""What the admin says about people and groups that are managed from outside.

It warns, and makes nothing read-only: an admin must be able to take someone out of a group while
the directory is down, or after it has been given up.
"""

from collections.abc import Iterable

from django.conf import settings
from django.utils.html import format_html, format_html_join

from approvals.admin.people_warnings import list_some
from approvals.directory import mappings, sign_ins
from approvals.localtime import local
from approvals.models import DirectoryGroup, DirectoryUser, Group, Person

SCIM, CLAIM = "SCIM", "Sign-in claim"


def is_anything_managed() -> bool:
    return bool(
        settings.WAYPOST_OIDC_GROUPS_CLAIM
        or DirectoryUser.objects.exists()
        or DirectoryGroup.objects.exists()
    )


def manager_of(local_record: Person | Group) -> str:
    if mappings.is_managed_by_scim(local_record):
        return SCIM
    is_followed = isinstance(local_record, Group) and mappings.follows_claim(local_record)
    return CLAIM if is_followed else ""


def status(local_record: Person | Group) -> str:
    if manager := manager_of(local_record):
        return manager
    return "Deleted in the directory" if mappings.record_of(local_record) else ""


def outside_names(local_record: Person | Group) -> list[str]:
    if isinstance(local_record, Group) and mappings.follows_claim(local_record):
        return local_record.provider_groups.splitlines()
    record = mappings.record_of(local_record)
    return [record.name] if record else []


def label(group: Group) -> str:
    manager = {SCIM: SCIM, CLAIM: "sign-in claim"}.get(manager_of(group))
    return f"{group.name} ({manager})" if manager else group.name


def last_claim(person: Person) -> str:
    if not (reading := sign_ins.last_reading(person)):
        return "Not read yet. That happens at their next company sign-in."
    when = local(reading.at)
    if reading.doubt:
        summary = f"Their sign-in at {when} took them out of no group. {reading.doubt}"
    else:
        summary = f"Followed at their sign-in at {when}."
    if not reading.count:
        return summary if reading.doubt else f"{summary} It listed no groups."
    more = reading.count - len(reading.values)
    return format_html(
        '{}<details><summary>The provider listed {}</summary><pre class="verbatim">{}{}</pre>'
        "</details>",
        summary,
        reading.count,
        format_html_join("\n", "{}", ((value,) for value in reading.values)),
        f"\nand {more:,} more" if more else "",
    )


def about_members(group: Group) -> str:
    """What becomes of a change to its members, if anything does."""
    return {
        SCIM: "The directory manages these members over SCIM, and may undo a change that you "
        "make here. Make it in the directory.",
        CLAIM: "These members follow the groups claim. A change that you make here lasts only "
        "until that person's next company sign-in. Make it at the provider.",
    }.get(manager_of(group), "")


def about_person(person: Person) -> list[str]:
    if not manager_of(person):
        return []
    return [
        "The directory manages this person over SCIM. It may undo a change to their name, "
        "their email or whether they are active, so make that there. It never gives a role. "
        "If it reactivates someone whom you deactivated, they lose their role and their password."
    ]


def about_unused_mapping(group: Group) -> list[str]:
    if not group.provider_groups or mappings.follows_claim(group):
        return []
    is_scim = mappings.is_managed_by_scim(group)
    reason = "SCIM manages this group" if is_scim else "WAYPOST_OIDC_GROUPS_CLAIM is not set"
    return [f"Its groups at the provider have no effect, because {reason}."]


def about_moves(groups: Iterable[Group]) -> list[str]:
    """After an admin has changed who is in these groups."""
    managers = {group.name: manager_of(group) for group in groups}
    warnings = {
        SCIM: "The directory manages {} over SCIM, and may undo this change. Make it there too.",
        CLAIM: "The groups claim manages {}, so a company sign-in may undo this change. "
        "Make it at the provider too.",
    }
    return [
        warning.format(list_some(sorted(names), len(names)))
        for manager, warning in warnings.items()
        if (names := [name for name in managers if managers[name] == manager])
    ]


def about_people(people: Iterable[Person]) -> list[str]:
    """When an admin changes their name, their email or whether they are active."""
    if not (names := [each.username for each in people if manager_of(each)]):
        return []
    return [
        f"The directory manages {list_some(sorted(names), len(names))} over SCIM, "
        "and may undo this change. Make it there too."
    ]
