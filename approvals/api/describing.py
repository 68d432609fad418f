"""Describing a route for OpenAPI, by the types that it really reads and answers."""

from collections.abc import Callable, Collection, Mapping
from http import HTTPStatus
from typing import Any, TypeVar

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from pydantic import TypeAdapter

from approvals.api import errors
from approvals.api.base import BearerAuthentication
from approvals.api.queries import Query

View = TypeVar("View", bound=Callable[..., Any])

_REFERENCE = "#/components/schemas/{model}"
_referenced: set[type] = set()


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "bearer"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        about = "A service's token, a Google ID token of one of its accounts, or a person's token."
        return {"type": "http", "scheme": "bearer", "description": about}


def add_components(result: dict[str, Any], **others: Any) -> dict[str, Any]:
    """drf-spectacular's postprocessing hook."""
    _, schema = TypeAdapter.json_schemas(
        [(each, "validation", TypeAdapter(each)) for each in _referenced], ref_template=_REFERENCE
    )
    result["components"]["schemas"] = schema["$defs"]
    return result


def _reference(body: type) -> dict[str, str]:
    _referenced.add(body)
    return {"$ref": _REFERENCE.format(model=body.__name__)}


def _content(body: type) -> dict[str, dict[str, str]]:
    """Its schema, by media type."""
    if body is bytes:
        return {"*/*": {"type": "string", "format": "binary"}}
    if body is str:
        return {"text/plain": {"type": "string"}}
    return {"application/json": _reference(body)}


def parameters(query: type[Query]) -> list[OpenApiParameter]:
    schema = query.model_json_schema(ref_template=_REFERENCE)
    return [
        OpenApiParameter(
            name,
            field.get("anyOf", [field])[0],
            required=name in schema.get("required", []),
            description=field.pop("description", ""),
        )
        for name, field in schema["properties"].items()
    ]


def problems(refusals: Collection[int]) -> dict[Any, OpenApiResponse]:
    """A route's own refusals, and those that any route can give."""
    # Whatever can miss an id, or find a key in use, can meet one that was pruned.
    pruned = {410} if {404, 422} & set(refusals) else set()
    body = _reference(errors.ProblemBody)
    return {
        (status, errors.MEDIA_TYPE): OpenApiResponse(body, HTTPStatus(status).phrase)
        for status in sorted({401, 403, 503, *refusals, *pruned})
    }


def operation(
    name: str,
    summary: str,
    about: str,
    *,
    answers: Mapping[int, str],
    refusals: Collection[int],
    tag: str,
    body: type,
    request: type | None = None,
    **more: Any,
) -> Callable[[View], View]:
    responses: dict[Any, OpenApiResponse] = {
        (status, media_type): OpenApiResponse(None if status == 204 else schema, meaning)
        for status, meaning in answers.items()
        for media_type, schema in _content(body).items()
    }
    return extend_schema(
        operation_id=name,
        summary=summary,
        description=about,
        tags=[tag],
        request=_content(request) if request else None,
        responses=responses | problems(refusals),
        **more,
    )
