"""The way of a request to the API."""

from collections.abc import Callable
from functools import lru_cache

from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, ResolverMatch, resolve
from rest_framework.response import Response

from approvals.api.base import Route

Handler = Callable[[HttpRequest], HttpResponse]

_ROUTES = ("/api/", "/.well-known/", "/scim/")


def optional_trailing_slash(handle: Handler) -> Handler:
    """A redirect would lose a POST's body."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path_info.startswith((*_ROUTES, "/steps/", "/metrics/", "/slack/")):
            request.path_info = request.path_info.removesuffix("/")
        return handle(request)

    return middleware


def straight_to_the_api(handle: Handler) -> Handler:
    """All later middleware is for pages: sessions, forms and scripts."""

    def middleware(request: HttpRequest) -> HttpResponse:
        route = _api_route(request.path_info)
        if route is None:
            return handle(request)
        response: HttpResponse = route.func(request, **route.kwargs)
        response.setdefault("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
        return response.render() if isinstance(response, Response) else response

    return middleware


# The paths without an id, such as the one to register at, stay in it.
@lru_cache(32)
def _api_route(path: str) -> ResolverMatch | None:
    try:
        route = resolve(path) if path.startswith(_ROUTES) else None
    except Resolver404:
        return None
    return route if route and issubclass(getattr(route.func, "cls", object), Route) else None
