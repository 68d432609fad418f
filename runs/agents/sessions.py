"""ADK's session service on the Django ORM. Every write is made under the step's lease."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from django.db.models import QuerySet
from django.utils import timezone
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event
from google.adk.sessions import BaseSessionService, Session, State
from google.adk.sessions.base_session_service import GetSessionConfig, ListSessionsResponse
from pydantic_core import to_jsonable_python
from waypost_client.adk import internals

from runs.agents.leases import Lease
from runs.agents.storing import read, write
from runs.models import SessionEvent, SharedState, StoredSession
from runs.models.sessions import ARTIFACTS


class DjangoSessionService(BaseSessionService):
    """`tokens` is saved with each event, which costs no write of its own."""

    def __init__(self, lease: Lease, tokens: Counter[str] | None = None) -> None:
        self._lease, self._tokens = lease, tokens

    async def create_session(
        self,
        *,
        app_name: str,
        user_id: str,
        state: dict[str, Any] | None = None,
        session_id: str | None = None,
    ) -> Session:
        def create() -> Session:
            row, is_new = StoredSession.objects.get_or_create(
                app_name=app_name,
                user_id=user_id,
                session_id=session_id or str(uuid4()),
                defaults={"checkpoint_id": self._lease.checkpoint_id, "updated_at": timezone.now()},
            )
            if not is_new:
                raise AlreadyExistsError(f"The session {session_id!r} exists.")
            if state:
                _change_state(row, to_jsonable_python(state, fallback=str))
                row.save(update_fields=["state"])
            return _as_session(row)

        return await write(self._lease, create)

    async def get_session(
        self,
        *,
        app_name: str,
        user_id: str,
        session_id: str,
        config: GetSessionConfig | None = None,
    ) -> Session | None:
        def load() -> tuple[Session, list[str]] | None:
            if row := named(app_name, user_id, session_id).first():
                bodies = row.events.order_by("sequence").values_list("body", flat=True)
                return _as_session(row), list(bodies)
            return None

        if (found := await read(load)) is None:
            return None
        # Parsed here, so as not to hold up a connection that every step shares.
        session, bodies = found
        events = [Event.model_validate(json.loads(body)) for body in bodies]
        if config and config.after_timestamp:
            events = [event for event in events if event.timestamp >= config.after_timestamp]
        if config and config.num_recent_events is not None:
            events = events[max(len(events) - config.num_recent_events, 0) :]
        session.events = events
        return session

    async def list_sessions(
        self, *, app_name: str, user_id: str | None = None
    ) -> ListSessionsResponse:
        rows = StoredSession.objects.filter(app_name=app_name).order_by("updated_at", "pk")
        if user_id is not None:
            rows = rows.filter(user_id=user_id)
        return ListSessionsResponse(sessions=await read(lambda: [_as_session(row) for row in rows]))

    async def delete_session(self, *, app_name: str, user_id: str, session_id: str) -> None:
        await write(self._lease, named(app_name, user_id, session_id).delete)

    async def get_user_state(self, *, app_name: str, user_id: str) -> dict[str, Any]:
        shared = await read(lambda: _shared_state(app_name, user_id))
        keys = [key for key in shared if key.startswith(State.USER_PREFIX)]
        return {key.removeprefix(State.USER_PREFIX): shared[key] for key in keys}

    async def append_event(self, session: Session, event: Event) -> Event:
        if event.partial:
            return event
        event = internals.before_storing(self, session, event)
        fields = event.model_dump(mode="json", exclude_none=True, fallback=str)
        tokens = None if self._tokens is None else dict(self._tokens)

        def store() -> float:
            rows = named(session.app_name, session.user_id, session.id)
            if (row := rows.select_for_update(no_key=True).first()) is None:
                raise SessionNotFoundError(f"There is no session {session.id!r}.")
            row.event_count += 1
            row.updated_at = timezone.now()
            row.tokens = tokens or row.tokens
            _change_state(row, fields["actions"]["state_delta"])
            row.save(update_fields=["event_count", "updated_at", "tokens", "state"])
            body = json.dumps(fields)
            SessionEvent.objects.create(session=row, sequence=row.event_count, body=body)
            return row.updated_at.timestamp()

        session.last_update_time = await write(self._lease, store)
        return internals.after_storing(self, session, event)


def named(app_name: str, user_id: str, session_id: str) -> QuerySet[StoredSession]:
    return StoredSession.objects.filter(app_name=app_name, user_id=user_id, session_id=session_id)


def _change_state(row: StoredSession, changes: Mapping[str, Any]) -> None:
    own = {}
    shared = []
    for key, value in changes.items():
        if key.startswith((State.APP_PREFIX, State.USER_PREFIX)):
            user_id = row.user_id if key.startswith(State.USER_PREFIX) else ""
            text = json.dumps(value)
            shared.append(SharedState(app_name=row.app_name, user_id=user_id, key=key, value=text))
        elif not key.startswith(State.TEMP_PREFIX):
            own[key] = value
    if own:
        row.state = json.dumps({**json.loads(row.state), **own})
    # In one order, so that two sessions cannot each hold a key that the other waits for.
    SharedState.objects.bulk_create(
        sorted(shared, key=lambda each: each.key),
        update_conflicts=True,
        unique_fields=["app_name", "user_id", "key"],
        update_fields=["value"],
    )


def _shared_state(app_name: str, user_id: str) -> dict[str, Any]:
    rows = SharedState.objects.filter(app_name=app_name, user_id__in=["", user_id])
    return {key: json.loads(value) for key, value in rows.values_list("key", "value")}


def _as_session(row: StoredSession) -> Session:
    own = json.loads(row.state)
    # An agent that wrote back a stale copy would lose those that were saved since.
    own.pop(ARTIFACTS, None)
    return Session(
        id=row.session_id,
        app_name=row.app_name,
        user_id=row.user_id,
        state={**own, **_shared_state(row.app_name, row.user_id)},
        last_update_time=row.updated_at.timestamp(),
    )
