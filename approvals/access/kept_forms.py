"""Forms that came after their sign-in had ended, kept until their author sends them again."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.core.cache import cache
from django.utils.crypto import salted_hmac

from approvals import clock, jsontext
from approvals.models import Person

KEPT_FOR = timedelta(days=1)
MOST_FOR_A_PERSON = 5
_PEOPLE_AT_ONCE = 200

# Plain values, oldest first, so that another version of Waypost can read them.
_Entries = dict[str, tuple[datetime, str, str, list[tuple[str, str]]]]


@dataclass(frozen=True)
class KeptForm:
    # The heading of the page that it was on, if that is known.
    title: str
    url: str
    fields: list[tuple[str, str]]


@dataclass(frozen=True)
class KeptForms:
    """One person's forms, as far as they came from one browser.

    Whoever finds a page that the person left open can post it from anywhere. That must not put a
    form in front of the person in another browser.
    """

    person_id: int
    # A secret that the browser holds in a cookie.
    browser: str

    def keep(self, form: KeptForm) -> str:
        """The form's key, which is the same if it is kept twice."""
        key = jsontext.digest([form.url, [list(field) for field in form.fields]])[-32:]
        entries = self._without(key)
        entries[self._slot(key)] = (clock.now(), form.title, form.url, form.fields)
        self._store(dict(list(entries.items())[-MOST_FOR_A_PERSON:]))
        return key

    def find(self, key: str) -> KeptForm | None:
        entry = self._entries().get(self._slot(key))
        return KeptForm(*entry[1:]) if entry else None

    def drop(self, key: str) -> None:
        self._store(self._without(key))

    def _slot(self, key: str) -> str:
        return salted_hmac("waypost.kept", f"{self.browser} {key}", algorithm="sha256").hexdigest()

    def _without(self, key: str) -> _Entries:
        entries = self._entries()
        entries.pop(self._slot(key), None)
        return entries

    def _entries(self) -> _Entries:
        stored: _Entries = cache.get(_cache_key(self.person_id), {})
        oldest = clock.now() - KEPT_FOR
        return {slot: entry for slot, entry in stored.items() if entry[0] > oldest}

    def _store(self, entries: _Entries) -> None:
        cache.set(_cache_key(self.person_id), entries, KEPT_FOR.total_seconds())


def drop_everyones(is_unwanted: Callable[[KeptForm], bool]) -> None:
    keys = [_cache_key(id) for id in Person.objects.values_list("pk", flat=True)]
    for first in range(0, len(keys), _PEOPLE_AT_ONCE):
        # This also deletes those that have expired.
        for key, entries in cache.get_many(keys[first : first + _PEOPLE_AT_ONCE]).items():
            left = {slot: e for slot, e in entries.items() if not is_unwanted(KeptForm(*e[1:]))}
            if left != entries:
                cache.set(key, left, KEPT_FOR.total_seconds())


def _cache_key(person_id: int) -> str:
    return f"kept-forms:{person_id}"
