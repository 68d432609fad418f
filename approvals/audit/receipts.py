"""A receipt: a decision and its final draft, signed, for a receiver that trusts only Waypost."""

from typing import NotRequired, cast

from django.conf import settings
from django.db.models import QuerySet
from typing_extensions import TypedDict
from waypost_client.proof import signer

from approvals import jsontext
from approvals.audit import approval_checks, keys
from approvals.audit.refusals import refuse_if_log_is_damaged
from approvals.models import Approval
from approvals.problems import Erased, StillPending

_NEEDED = (
    *("status", "erased_at", "valid_for", "decision_text"),
    *("draft", "edited_draft", "service__name"),
)


class ReceiptBody(TypedDict):
    receipt: str
    # Only if the receipt lacks it. It comes as text, since most parsers would change its bytes.
    draft_json: NotRequired[str]


def with_what_it_needs(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    return approvals.select_related("service").only(*_NEEDED)


@refuse_if_log_is_damaged()
def of(approval: Approval) -> ReceiptBody:
    """In the snapshot that the approval was read in, so that what is checked is what is signed."""
    approval_checks.refuse_if_altered(approval.id)
    if approval.erased_at:
        raise Erased("This approval's content was erased, so it has no receipt.")
    if approval.is_pending:
        raise StillPending("This approval is still pending. It has a receipt once it has ended.")
    # Not the decision's copy, which is left out for some targets. Without a draft this is "null".
    draft_json = jsontext.dumps(approval.unparsed_draft)
    answer = signer.sign_receipt(
        approval.decision,
        draft_json,
        issuer=settings.WAYPOST_URL,
        service=approval.service.name,
        valid_for=approval.valid_for,
        key=keys.signing().for_receipts,
    )
    return cast(ReceiptBody, answer)
