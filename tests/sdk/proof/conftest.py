from uuid import UUID

import pytest

from approvals.audit import evidence, keys
from approvals.models import Actor, Approval
from waypost.operations import erasure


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
        by = Actor("user", "admin-1", "Admin Ünal", "admin-1@example.com")
        erasure.erase(erasure.Selection(approval=approval["id"]), by, "Request 77")
        assert Approval.objects.get(id=approval["id"]).erased_at

    return erase
