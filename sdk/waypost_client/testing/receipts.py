"""The stand-in's receipts. They are signed as the server's are, by a key made for the test."""

from datetime import timedelta

from joserfc.jwk import ECKey

from waypost_client import exact
from waypost_client.proof import signer
from waypost_client.records import Json
from waypost_client.testing.approvals import URL, StoredApproval
from waypost_client.testing.uses import refuse_pending


def new_key() -> ECKey:
    """A random one, because anyone could sign with a key that is in the source."""
    return ECKey.generate_key("P-256", {"use": "sig", "alg": "ES256"}, auto_kid=True)


def of(stored: StoredApproval, key: ECKey) -> Json:
    refuse_pending(stored)
    body = stored.body
    draft_json = exact.dumps(body["current_draft"], ensure_ascii=False, separators=(",", ":"))
    return signer.sign_receipt(
        body["decision"],
        draft_json,
        issuer=URL,
        service=body["service"],
        valid_for=timedelta(seconds=body["valid_for"]) if body["valid_for"] else None,
        key=key,
    )
