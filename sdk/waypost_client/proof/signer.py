"""Writing a receipt. The server and its stand-in share this, so that theirs cannot differ."""

import json
import math
from datetime import datetime, timedelta
from hashlib import sha256

from joserfc import jws
from joserfc.jwk import ECKey

from waypost_client.records import Json

# In bytes of UTF-8.
LARGEST_DRAFT = 64 * 1024


def sign_receipt(
    decision: Json,
    draft_json: str,
    *,
    issuer: str,
    service: str,
    valid_for: timedelta | None,
    key: ECKey,
) -> dict[str, str]:
    """The API's answer: the `receipt` and, if that has no room for it, `draft_json`."""
    content = draft_json.encode()
    fits = len(content) <= LARGEST_DRAFT
    decided_at = datetime.fromisoformat(decision["decided_at"])
    # Both count from the decision, and are rounded down, so asking again extends nothing.
    times = {"iat": decided_at, **({"exp": decided_at + valid_for} if valid_for else {})}
    copied = ("policy", "approved", "outcome", "decided_by", "approvers")
    claims = {
        "iss": issuer,
        "sub": decision["approval_id"],
        "jti": decision["decision_id"],
        **{name: math.floor(moment.timestamp()) for name, moment in times.items()},
        "service": service,
        **{name: decision[name] for name in copied},
        # A decision that an earlier release stored lacks these two.
        "rule": decision.get("rule"),
        "attachments": [
            {"name": each["name"], "sha256": each["sha256"]}
            for each in decision.get("attachments", [])
        ],
        "draft_json": draft_json if fits else None,
        "draft_sha256": sha256(content).hexdigest(),
    }
    payload = json.dumps(claims, ensure_ascii=False, separators=(",", ":"))
    header = {"alg": "ES256", "typ": "JWT", "kid": key.kid}
    receipt = jws.serialize_compact(header, payload.encode(), key, algorithms=["ES256"])
    return {"receipt": receipt} if fits else {"receipt": receipt, "draft_json": draft_json}
