"""Reading the claim in which an OpenID provider lists a person's groups."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Claims = Mapping[str, Any]

# Okta's group functions stop here, and nothing says that they did.
_OKTAS_LIMIT = 100


@dataclass(frozen=True)
class Listing:
    """The provider's names or ids of groups that someone is in."""

    values: tuple[str, ...] = ()
    # Why they may be in other groups too. Without one, the list is complete.
    doubt: str = ""


def read(name: str, id_token: Claims, userinfo: Callable[[], Claims | None]) -> Listing:
    """`userinfo` is called only if the ID token says nothing about the claim."""
    if listing := _listing_in(id_token, name):
        return listing
    if (more := userinfo()) is None:
        return Listing(
            doubt=f"The ID token has no claim {name}, and the user info could not be read. "
            "Waypost's log says why."
        )
    return _listing_in(more, name) or Listing(
        doubt=f"The provider sent no claim {name}. Some providers leave it out for a person "
        "who is in none of the groups that they send."
    )


def _listing_in(claims: Claims, name: str) -> Listing | None:
    value = _find(claims, name)
    values = [value] if isinstance(value, str) else value
    is_a_list = isinstance(values, list) and all(
        isinstance(each, str) and each.strip() for each in values
    )
    if _overflows(claims, name, is_missing=value is None):
        return Listing(
            tuple(values) if is_a_list else (),
            "The person is in more groups than the provider puts in a token. "
            "Make it send only the groups that Waypost needs.",
        )
    if value is None:
        return None
    if not is_a_list:
        return Listing(doubt=f"The claim {name} is neither a name nor a list of names.")
    if len(values) == _OKTAS_LIMIT:
        return Listing(
            tuple(values),
            f"The claim {name} has exactly {_OKTAS_LIMIT} groups, so the provider may have cut "
            "it short. Make it send only the groups that Waypost needs.",
        )
    return Listing(tuple(values))


def _find(claims: Claims, name: str) -> Any:
    """The whole name comes first, as it may be a URL. Otherwise each dot leads into an object."""
    if name in claims:
        return claims[name]
    found: Any = claims
    for key in name.split("."):
        found = found.get(key) if isinstance(found, Mapping) else None
    return found


def _overflows(claims: Claims, name: str, *, is_missing: bool) -> bool:
    elsewhere = claims.get("_claim_names")
    names = set(elsewhere) if isinstance(elsewhere, Mapping) else set()
    if str(claims.get("hasgroups")).lower() == "true":
        names.add("groups")
    # Entra's marks say "groups" even if it was told to send them under another name.
    return name in names or (is_missing and "groups" in names)
