import json
from uuid import UUID

import pytest
from django.db import transaction

from approvals import clock
from approvals.audit import evidence, keys, removals, sealer
from approvals.models import Actor, Approval, Vote


@pytest.fixture
def jwks():
    return keys.jwks()


@pytest.fixture
def evidence_of(transactional_db):
    def evidence_of(approval, with_spot_check=True):
        return evidence.of(UUID(approval["id"]), with_spot_check=with_spot_check)

    return evidence_of


@pytest.fixture
def paid(transactional_db, shop, reviewer):
    """Registered, edited, voted, decided, redeemed and acknowledged."""
    approval = shop.register_with(
        {"invoice.txt": b"120 EUR"},
        key="refund/1042",
        context="The parcel was lost.",
        draft={"text": "Dear Zoë", "data": {"amount": 120}},
        editable=True,
    )
    edited = {"text": "Dear Zoë,\nhere is half.", "data": {"amount": 60}}
    assert reviewer.vote(approval, comment="Half is fair.", draft=edited).status_code == 200
    shop.redeem(approval)
    shop.ack(approval, result="done")
    return approval


@pytest.fixture
def erase():
    def erase(approval):
        id, now = UUID(approval["id"]), clock.now()
        sealer.catch_up()
        by = Actor("user", "admin-1", "Admin Ünal", "admin-1@example.com")
        with transaction.atomic(), removals.erasing_approval(id, by, "Request 77", now):
            Vote.objects.filter(approval=id).update(
                comment="", draft_hash="", answers={}, draft=None
            )
            row = Approval.objects.filter(id=id)
            left = json.dumps({**json.loads(row.get().decision_text), "comment": "", "draft": None})
            row.update(erased_at=now, title="", context="", draft=None, edited_draft=None)
            row.update(attachments=[], decision_text=left)

    return erase
