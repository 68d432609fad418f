"""Stand-ins for digests that erasure must keep matching, though content could be guessed from them.

A pseudonym is a digest under a signing secret, which the database does not hold.
"""

from django.conf import settings
from django.utils.crypto import salted_hmac


def pseudonyms_of(text: str) -> list[str]:
    """In hex, under each secret that may have made a stored one. The first is the one to store."""
    secrets = dict.fromkeys([*settings.WAYPOST_SIGNING_KEYS, settings.SECRET_KEY])
    return [
        salted_hmac(
            "waypost/1 pseudonyms",
            text,
            secret.encode(errors="surrogateescape"),
            algorithm="sha256",
        ).hexdigest()
        for secret in secrets
    ]
