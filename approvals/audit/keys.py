"""The keys that sign seals and receipts. They derive from the settings, and are never stored."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings
from joserfc.jwk import ECKey, OKPKey
from waypost_client.proof.keys import SealKeys

# The number of points on the curve P-256.
_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


@dataclass(frozen=True)
class Keys:
    """What one secret gives. The `kid` of each is its thumbprint."""

    for_seals: OKPKey
    for_receipts: ECKey

    @property
    def seal_key(self) -> Ed25519PrivateKey:
        assert isinstance(self.for_seals.private_key, Ed25519PrivateKey)
        return self.for_seals.private_key


def signing() -> Keys:
    return _listed()[0]


def jwks() -> dict[str, list[dict[str, Any]]]:
    keys = [key for each in _listed() for key in (each.for_receipts, each.for_seals)]
    return {"keys": [key.as_dict(private=False) for key in keys]}


def public_seal_keys() -> SealKeys:
    return {str(each.for_seals.kid): each.seal_key.public_key() for each in _listed()}


def _listed() -> list[Keys]:
    return [_derived(secret) for secret in settings.WAYPOST_SIGNING_KEYS or [settings.SECRET_KEY]]


@cache
def _derived(secret: str) -> Keys:
    def stretched(purpose: bytes, length: int) -> bytes:
        derivation = HKDF(hashes.SHA256(), length, salt=None, info=purpose)
        return derivation.derive(secret.encode(errors="surrogateescape"))

    seal_key = Ed25519PrivateKey.from_private_bytes(stretched(b"waypost/1 seals", 32))
    # Far more bits than the order has, so that the remainder is as good as uniform.
    scalar = int.from_bytes(stretched(b"waypost/1 receipts", 48)) % (_ORDER - 1) + 1
    receipt_key = ec.derive_private_key(scalar, ec.SECP256R1())
    keys = Keys(
        OKPKey.import_key(seal_key, {"use": "sig", "alg": "EdDSA"}),
        ECKey.import_key(receipt_key, {"use": "sig", "alg": "ES256"}),
    )
    keys.for_seals.ensure_kid()
    keys.for_receipts.ensure_kid()
    return keys
