"""ADK's artifact service on the run's artifacts. It serves one session, whatever names it is given.

The bytes are stored first, and then noted in the session's state under the step's lease. So no
crash leaves a note without its bytes.
"""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from google.adk.artifacts.base_artifact_service import (
    ArtifactVersion,
    BaseArtifactService,
    ensure_part,
)
from google.genai import types

from runs.agents.leases import Lease
from runs.agents.storing import read, write
from runs.definition.context import Context
from runs.models import StoredSession
from runs.models.sessions import ARTIFACTS, artifacts_in


@dataclass(frozen=True)
class RunArtifacts(BaseArtifactService):
    ctx: Context
    lease: Lease
    session: QuerySet[StoredSession]

    async def save_artifact(
        self, *, filename: str, artifact: Any, custom_metadata: Any = None, **_: Any
    ) -> int:
        if filename.startswith("user:"):
            raise ValueError(f"An artifact belongs to one run, so {filename!r} cannot be a user's.")
        part = ensure_part(artifact)
        blob = part.inline_data
        if (content := blob.data if blob else part.text) is None:
            raise ValueError(f"Give {filename!r} as Part.from_bytes(...) or Part.from_text(...).")
        reference = await asyncio.to_thread(self.ctx.save_artifact, filename, content)
        about = ArtifactVersion(
            version=0,
            canonical_uri=reference["$artifact"],
            custom_metadata=custom_metadata or {},
            mime_type=(blob.mime_type or "application/octet-stream") if blob else None,
        )
        note = {**about.model_dump(mode="json", exclude={"version"}), "reference": reference}
        return await write(self.lease, lambda: self._note(filename, note))

    async def delete_artifact(self, *, filename: str, **_: Any) -> None:
        await write(self.lease, lambda: self._note(filename, None))

    async def load_artifact(self, **names: Any) -> types.Part | None:
        if (found := await self.get_artifact_version(**names)) is None:
            return None
        data = await asyncio.to_thread(self.ctx.read_artifact, {"$artifact": found.canonical_uri})
        if found.mime_type is None:
            return types.Part(text=data.decode())
        return types.Part.from_bytes(data=data, mime_type=found.mime_type)

    async def list_artifact_keys(self, **_: Any) -> list[str]:
        return sorted(await read(lambda: artifacts_in(self.session)))

    async def list_versions(self, **names: Any) -> list[int]:
        return [each.version for each in await self.list_artifact_versions(**names)]

    async def list_artifact_versions(self, *, filename: str, **_: Any) -> list[ArtifactVersion]:
        notes = (await read(lambda: artifacts_in(self.session))).get(filename, [])
        return [ArtifactVersion(version=number, **note) for number, note in enumerate(notes)]

    async def get_artifact_version(
        self, *, version: int | None = None, **names: Any
    ) -> ArtifactVersion | None:
        newest_first = reversed(await self.list_artifact_versions(**names))
        return next((each for each in newest_first if version in (None, each.version)), None)

    def _note(self, name: str, note: dict[str, Any] | None) -> int:
        """Add a version and give its number. `None` forgets them all."""
        row = self.session.select_for_update(no_key=True).get()
        state = json.loads(row.state)
        notes = state.setdefault(ARTIFACTS, {})
        earlier = notes.pop(name, [])
        if note:
            notes[name] = [*earlier, note]
        self.session.update(state=json.dumps(state))
        return len(earlier)
