"""Waypost's people and groups, in the form in which scim2-server reads and writes them."""

from typing import Any

from django.db.models import QuerySet
from scim2_models import Path, Resource, ResourceType, ResponseParameters, SearchRequest
from scim2_server.storage import ScimStorage, SearchPage

from approvals.directory.scim import filters, groups, records, users
from approvals.directory.scim.resources import LARGEST_PAGE, Group, User
from approvals.models import Actor, DirectoryUser

# A page of groups ends with the one that takes it past this.
MOST_MEMBERS_ON_A_PAGE = 10_000


class Storage(ScimStorage):
    """It has no versions: every write holds the directory's lock from its first read."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor

    def get(
        self,
        resource_type: ResourceType,
        resource_id: str,
        *,
        response_parameters: ResponseParameters[Any] | None = None,
    ) -> Resource[Any]:
        """Without parameters it is read in order to be changed, which takes no members."""
        record = records.find(_listed(resource_type), resource_id)
        if response_parameters is None and isinstance(record, DirectoryUser):
            # Or writing it back could undo what an admin has changed meanwhile.
            record.person = users.lock(record.person)
        return _describe(record, _wants_members(response_parameters))

    def search(
        self,
        resource_types: list[ResourceType],
        search_request: SearchRequest[Any],
        *,
        position: Any = None,
    ) -> SearchPage:
        skip = max((search_request.start_index or 1) - 1, 0)
        size = LARGEST_PAGE if search_request.count is None else max(search_request.count, 0)
        total, found = 0, list[Any]()
        for resource_type in resource_types:
            matching = _matching(resource_type, search_request, len(resource_types) > 1)
            count, start = matching.count(), max(skip - total, 0)
            if start < count:
                found += matching[start : start + size - len(found)]
            total += count
        page, members, with_members = [], 0, _wants_members(search_request)
        for record in found:
            page.append(_describe(record, with_members))
            members += len(getattr(page[-1], "members", None) or ())
            if members > MOST_MEMBERS_ON_A_PAGE:
                break
        return SearchPage(total, page)

    def create(self, resource_type: ResourceType, resource: Resource[Any]) -> Resource[Any]:
        if isinstance(resource, User):
            return users.describe(users.create(resource, by=self.actor))
        assert isinstance(resource, Group)
        return groups.describe(groups.create(resource, by=self.actor), with_members=True)

    def update(
        self,
        resource_type: ResourceType,
        resource: Resource[Any],
        *,
        expected_version: str | None = None,
    ) -> Resource[Any]:
        record = records.find(_listed(resource_type), resource.id or "")
        if isinstance(resource, User):
            users.update(record, resource, by=self.actor)
        else:
            assert isinstance(resource, Group)
            groups.update(record, resource, by=self.actor)
        return self.get(resource_type, str(record.pk))

    def delete(
        self, resource_type: ResourceType, resource_id: str, *, expected_version: str | None = None
    ) -> None:
        record = records.find(_listed(resource_type), resource_id)
        if isinstance(record, DirectoryUser):
            users.delete(record, by=self.actor)
        else:
            groups.delete(record, by=self.actor)


def _listed(resource_type: ResourceType) -> QuerySet[Any]:
    return users.listed() if resource_type.name == "User" else groups.listed()


def _matching(
    resource_type: ResourceType, search: SearchRequest[Any], is_of_both: bool
) -> QuerySet[Any]:
    if not search.filter:
        return _listed(resource_type)
    own, other = filters.OF_USERS, filters.OF_GROUPS
    if resource_type.name != "User":
        own, other = other, own
    query = filters.as_query(search.filter.ast, own, other if is_of_both else {})
    return _listed(resource_type).filter(query)


def _describe(record: Any, with_members: bool) -> Resource[Any]:
    if isinstance(record, DirectoryUser):
        return users.describe(record)
    return groups.describe(record, with_members=with_members)


def _wants_members(parameters: ResponseParameters[Any] | None) -> bool:
    if parameters is None:
        return False
    kept = Path[Group].iter_paths(
        attributes=parameters.attributes, excluded_attributes=parameters.excluded_attributes
    )
    return any(str(path).startswith("members") for path in kept)
