"""What is kept of a key that pruning or erasure has taken away: enough to refuse it."""

import re
from typing import Self
from uuid import UUID

from django.conf import settings
from django.db import models

from approvals import clock, jsontext
from approvals.models.approvals import Approval
from approvals.models.services import Service
from approvals.problems import Pruned
from approvals.pseudonyms import pseudonyms_of

APPROVAL_KEYS = "approvals"
# Waypost's clients make these from a digest of a tool's arguments, or of an agent's user.
_MADE_FROM_CONTENT = re.compile(r"(call|langgraph|adk)/[0-9a-f]{32}(/\w+)?")


class Tombstone(models.Model):
    id = models.UUIDField(primary_key=True)
    service = models.ForeignKey(Service, models.PROTECT, related_name="+", db_index=False)
    # A digest, because a key may itself be personal data.
    key_digest = models.CharField(max_length=71)
    pruned_at = models.DateTimeField(default=clock.now)
    # The signed event of its pruning, or 0 if that was before there was a log. The column has no
    # default, so that during an upgrade a server that cannot sign cannot prune either.
    event_id = models.BigIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["key_digest"], name="tombstone_by_key")]

    def __str__(self) -> str:
        return self.id.hex

    @classmethod
    def of(cls, id: UUID, service_id: int, keys: str, key: str) -> Self:
        return cls(id=id, service_id=service_id, key_digest=cls.digest(keys, key))

    @staticmethod
    def digest(keys: str, key: str) -> str:
        """`keys` names the set within which the key is unique."""
        return jsontext.digest([keys, key])

    def refusal(self) -> Pruned:
        return Pruned(
            f"{self.id.hex} ended long ago, and was pruned on {self.pruned_at:%Y-%m-%d}. "
            "Its key stays used: send a new request under a new one."
        )


def may_have_pruned(service: Service) -> bool:
    return bool(settings.WAYPOST_PRUNE_AFTER or service.has_been_pruned)


def erased_forms_of(key: str) -> list[str]:
    """What erasure may have put in place of an approval's key. Most keys stay, and have none."""
    is_revealing = _MADE_FROM_CONTENT.fullmatch(key)
    return [f"erased/{each}" for each in pseudonyms_of(key)] if is_revealing else []


def refuse_pruned_key(service: Service, keys: str, key: str) -> None:
    """Call this after the insert, which may have waited for the pruning of the row before it."""
    if not may_have_pruned(service):
        return
    forms = erased_forms_of(key) if keys == APPROVAL_KEYS else []
    # In this order, since pruning may turn the first kind into the second meanwhile.
    for erased in Approval.objects.filter(service=service, key__in=forms).only("erased_at"):
        erased.refuse_if_erased()
    digests = [Tombstone.digest(keys, each) for each in (key, *forms)]
    for pruned in Tombstone.objects.filter(service=service, key_digest__in=digests):
        raise pruned.refusal()
