"""The OpenAPI description of the approval routes."""

from functools import partial

from drf_spectacular.utils import OpenApiExample, OpenApiParameter, extend_schema
from typing_extensions import TypedDict

from approvals.api.bodies import ApprovalBody, EventBody
from approvals.api.describing import operation, parameters
from approvals.api.queries import ListQuery, PageQuery, ReadQuery, UploadQuery
from approvals.audit.evidence import Evidence
from approvals.audit.receipts import ReceiptBody
from approvals.lifecycle.ballots import Ballot
from approvals.lifecycle.cancelling import Withdrawal
from approvals.lifecycle.claims import ClaimRequest, Take
from approvals.lifecycle.commenting import Comment
from approvals.lifecycle.reassigning import Reassignment
from approvals.lifecycle.registration import Registration
from approvals.lifecycle.spot_checks import Verdict
from approvals.lifecycle.uses import Redemption, Report
from approvals.models.files import FileBody


class ApprovalPage(TypedDict):
    results: list[ApprovalBody]
    next: str | None


class EventPage(TypedDict):
    results: list[EventBody]
    next: str | None


_operation = partial(operation, tag="approvals", body=ApprovalBody)
_MINIMAL = (
    " With the header `Prefer: return=minimal`, the answer has only `id`, `url`, `status`, "
    "`warnings` and `decision`."
)
_ANY_BODY = (
    " The body is optional, and never refused for what it holds: what cannot be used is named in "
    "the answer's `warnings`."
)

REGISTER = _operation(
    "register",
    "Register an approval",
    "For a service. Safe to repeat: the same key with the same body gives the same approval."
    + _MINIMAL,
    request=Registration,
    answers={201: "A new approval", 200: "A repeat"},
    refusals=[400, 413, 422, 429],
    parameters=[
        OpenApiParameter("Idempotency-Key", str, "header", description="May stand for `key`.")
    ],
    examples=[
        OpenApiExample(
            "A refund",
            {"key": "order-1042/refund", "title": "Refund order 1042", "draft": "Dear customer, …"},
            request_only=True,
        )
    ],
)
LIST = _operation(
    "list",
    "List approvals",
    "Newest first. A service sees its own, and a reviewer those that they were asked about.",
    body=ApprovalPage,
    answers={200: "One page"},
    refusals=[400],
    parameters=parameters(ListQuery),
)
READ = _operation(
    "read",
    "Read an approval, or wait for it to end",
    "A wait that runs out gives the approval as it stands, so read its `status`.",
    answers={200: "The approval"},
    refusals=[400, 404],
    parameters=parameters(ReadQuery),
)
EVENTS = _operation(
    "events",
    "Read the audit trail",
    "Oldest first. Ignore event types that you do not know.",
    body=EventPage,
    answers={200: "One page"},
    refusals=[400, 404],
    parameters=parameters(PageQuery),
)
VOTE = _operation(
    "vote",
    "Approve, reject or request changes",
    "For a person who has been asked. The same vote may be sent again.",
    request=Ballot,
    answers={200: "The approval"},
    refusals=[400, 404, 409, 413],
)
COMMENT = _operation(
    "comment",
    "Comment without voting",
    "For a person. It joins the audit trail, and changes nothing else.",
    request=Comment,
    answers={200: "The approval"},
    refusals=[400, 404, 413],
)
CHECK = _operation(
    "check",
    "Answer a spot check",
    "For a reviewer of what a rule decided, once. It never changes the decision.",
    request=Verdict,
    answers={200: "The approval"},
    refusals=[400, 404, 409, 413],
)
REASSIGN = _operation(
    "reassign",
    "Hand an approval to someone else",
    "A reviewer chooses among those who may vote. An operator may add others.",
    request=Reassignment,
    answers={200: "The approval"},
    refusals=[400, 404, 409, 413],
)
TAKE = _operation(
    "take",
    "Claim the most urgent free approval",
    "For a person, among those that wait for them and whose policy has `claim_for`. "
    "Each call claims one more. The body is optional.",
    request=Take,
    answers={200: "The approval", 204: "None is free"},
    refusals=[400, 413],
)
CLAIM = _operation(
    "claim",
    "Claim an approval, or renew the claim",
    "For a person who may vote on it, if its policy has `claim_for`. The body is optional.",
    request=ClaimRequest,
    answers={200: "The approval"},
    refusals=[400, 404, 409, 413],
)
RELEASE = _operation(
    "release",
    "Release a claim",
    "For a person. If they hold no claim on it, nothing changes.",
    answers={200: "The approval"},
    refusals=[404],
)
CANCEL = _operation(
    "cancel",
    "Withdraw an approval",
    "For its service. Nothing is delivered. It may have ended already, so read its `status`."
    + _ANY_BODY
    + _MINIMAL,
    request=Withdrawal,
    answers={200: "The approval"},
    refusals=[404, 413],
)
REDEEM = _operation(
    "redeem",
    "Take the one use of an approval",
    "For its service, just before it acts. Only the first `by` succeeds." + _MINIMAL,
    request=Redemption,
    answers={200: "The approval"},
    refusals=[400, 404, 409, 413],
)
RECEIPT = _operation(
    "receipt",
    "Get the decision as a signed receipt",
    "For whoever may read the approval, once it has ended in any way. `receipt` is a JWS, which "
    "the keys at `/.well-known/jwks.json` check. A draft of over 64 KB comes beside it, as "
    "`draft_json`.",
    body=ReceiptBody,
    answers={200: "The receipt"},
    refusals=[404, 409],
)
# RFC 7517 describes it, and it has none of the refusals that every other route has.
PUBLIC_KEYS = extend_schema(exclude=True)
ACK = _operation(
    "acknowledge",
    "Say that the run has the decision, and report what it did",
    "For its service. Ends any retries of the delivery." + _ANY_BODY + _MINIMAL,
    request=Report,
    answers={200: "The approval"},
    refusals=[404, 409, 413],
)
UPLOAD = operation(
    "upload",
    "Upload a file",
    "For a service, which then names the file's id in a registration's `attachments`. The body is "
    "the file's bytes, 25 MB at most. The same name and bytes give the same file.",
    tag="files",
    request=bytes,
    body=FileBody,
    answers={201: "A new file", 200: "A repeat"},
    refusals=[400, 413],
    parameters=parameters(UploadQuery),
)
DOWNLOAD = operation(
    "download",
    "Download an attachment",
    "For whoever may read the approval. This is the attachment's `url`.",
    tag="files",
    body=bytes,
    answers={200: "The bytes that were uploaded"},
    refusals=[404, 409],
)
SEAL = operation(
    "seal",
    "Get the audit log's seal",
    "For any token. It is a C2SP checkpoint. Keep it outside Waypost, for `waypost verifyaudit "
    "--seal`. It may leave out the events of the last few seconds.",
    tag="audit",
    body=str,
    answers={200: "The latest seal"},
    refusals=[409],
)
EVIDENCE = operation(
    "evidence",
    "Get the evidence for an approval",
    "For whoever may read the approval. It has each event so far, with its proof under one seal. "
    "`waypost-verify` checks it offline.",
    tag="audit",
    body=Evidence,
    answers={200: "The evidence"},
    refusals=[404, 409, 413],
)
