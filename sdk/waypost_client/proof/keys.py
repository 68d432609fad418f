"""The public keys that check seals and evidence, out of a JSON Web Key Set."""

from base64 import urlsafe_b64decode
from collections.abc import Mapping
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

SealKeys = Mapping[str, Ed25519PublicKey]


def seal_keys(jwks: Any) -> SealKeys:
    """By `kid`. It raises `ValueError` for anything but a set of keys."""
    try:
        return {
            key["kid"]: Ed25519PublicKey.from_public_bytes(urlsafe_b64decode(key["x"] + "=="))
            for key in jwks["keys"]
            if key.get("crv") == "Ed25519"
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ValueError("This is not a set of keys, as /.well-known/jwks.json gives.") from None


def has_signed(key: Ed25519PublicKey, text: str, signature: bytes) -> bool:
    try:
        key.verify(signature, text.encode())
    except InvalidSignature:
        return False
    return True
