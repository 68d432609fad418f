"""A seal: the size and the root of the audit log, signed, in C2SP's checkpoint format."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from hashlib import sha256
from secrets import token_hex
from typing import Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from waypost_client.proof.keys import SealKeys, has_signed

_BEGUN = "waypost/%Y%m%dT%H%M%SZ"
# Mail, editors and the server's own log respell the line ends and the dash.
_BREAK = r"(?:[\s>\xa0\ufffd]|\\[rn]){1,50}"
_BASE64 = "[A-Za-z0-9+/]"
_SEAL = re.compile(
    rf"(waypost/\d{{8}}T\d{{6}}Z-[0-9a-f]{{8}}){_BREAK}(\d{{1,19}}){_BREAK}({_BASE64}{{43}}=)"
    rf"(?:(?!waypost/).){{1,2000}}\1{_BREAK}({_BASE64}{{91}}=)",
    re.ASCII | re.DOTALL,
)


@dataclass(frozen=True)
class Seal:
    # The log's name, which says when it was begun.
    origin: str
    size: int
    root: bytes
    key_id: bytes = b""
    signature: bytes = b""

    def __str__(self) -> str:
        signed = b64encode(self.key_id + self.signature).decode()
        return f"{self.body}\n— {self.origin} {signed}\n"

    @property
    def body(self) -> str:
        return f"{self.origin}\n{self.size}\n{b64encode(self.root).decode()}\n"

    @property
    def begun_at(self) -> datetime:
        return _begun_at(self.origin)

    def signed_by(self, key: Ed25519PrivateKey) -> Self:
        signature = key.sign(self.body.encode())
        return replace(self, key_id=self._id_of(key.public_key()), signature=signature)

    def is_genuine(self, keys: SealKeys) -> bool | None:
        """None if none of these is the key that it names."""
        if named := [key for key in keys.values() if self._id_of(key) == self.key_id]:
            return any(has_signed(key, self.body, self.signature) for key in named)
        is_misnamed = any(has_signed(key, self.body, self.signature) for key in keys.values())
        return False if is_misnamed else None

    def _id_of(self, key: Ed25519PublicKey) -> bytes:
        return sha256(f"{self.origin}\n\x01".encode() + key.public_bytes_raw()).digest()[:4]


def new_origin(now: datetime) -> str:
    return f"{now.astimezone(UTC).strftime(_BEGUN)}-{token_hex(4)}"


def seals_in(text: str) -> Iterator[Seal]:
    """Each seal in any text, such as a saved file, a mail or the server's log."""
    for origin, size, root, signed in (found.groups() for found in _SEAL.finditer(text)):
        try:
            _begun_at(origin)
        except ValueError:
            continue
        yield Seal(origin, int(size), b64decode(root), b64decode(signed)[:4], b64decode(signed)[4:])


def _begun_at(origin: str) -> datetime:
    return datetime.strptime(origin.rpartition("-")[0], _BEGUN).replace(tzinfo=UTC)
