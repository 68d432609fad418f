"""What a new group or policy still lacks before an approval can use it."""

from urllib.parse import urlencode

from django.urls import reverse
from django.utils.html import format_html, format_html_join

from approvals.models import Group, NamedPolicy, Service
from approvals.policy.definition import Policy
from approvals.policy.names import Reviewer

# In the address of a service's page, it fills in a new grant.
GRANT_POLICY = "grant-policy"
_MOST_SERVICES = 8


def grant_query(policy: str) -> str:
    return f"?{urlencode({GRANT_POLICY: policy})}"


def policies_asking(group: Group) -> list[NamedPolicy]:
    asked = Reviewer("group", group.name)
    policies = NamedPolicy.objects.order_by("name")
    return [each for each in policies if asked in Policy.stored(each.rules).everyone_asked]


def policies_owned_by(group: Group) -> list[NamedPolicy]:
    owner = Reviewer("group", group.name)
    policies = NamedPolicy.objects.order_by("name")
    return [each for each in policies if owner in Policy.stored(each.rules).owners]


def for_unasked_group(group: Group) -> str:
    return format_html(
        'No named policy asks this group yet. <a href="{}">Add a policy</a> with the reviewer '
        "<code>group:{}</code>, then grant that policy to a service.",
        reverse("admin:approvals_namedpolicy_add"),
        group.name,
    )


def for_ungranted_policy(name: str) -> str:
    def link(page: str, text: str, *ids: int) -> tuple[str, str]:
        path = reverse(f"admin:approvals_service_{page}", args=ids)
        return path + grant_query(name), text

    services = list(Service.objects.filter(is_active=True, scim=False)[: _MOST_SERVICES + 1])
    links = [link("change", each.name, each.pk) for each in services[:_MOST_SERVICES]]
    if len(services) > _MOST_SERVICES:
        links.append((reverse("admin:approvals_service_changelist"), "another service"))
    links.append(link("add", "a new service"))
    return format_html(
        "A service needs a grant to use it. Grant it to: {}.",
        format_html_join(", ", '<a href="{}">{}</a>', links),
    )
