"""`/.well-known/jwks.json`. These tests have no database, and neither does the route."""

import pytest

PATH = "/.well-known/jwks.json"
# Worked out from docs/audit-format.md with `openssl kdf`. Receivers have pinned keys that were
# derived in this way, so these may never change.
SECRET = "correct horse"
ITS_KEYS = [
    {
        "crv": "P-256",
        "kty": "EC",
        "x": "BUC8fnR9AISPq3jl1ltfixiTwxrqVexjMvAn8EMM0kU",
        "y": "tPvZ5X4JuU4kqVxc_0cZ4maIEtEdtqYDgdVG2L0SyBg",
        "kid": "2eiC1IMn7TslFe6Y2A2BnmybojZ7vx0tUwkHWJL_uUA",
        "use": "sig",
        "alg": "ES256",
    },
    {
        "crv": "Ed25519",
        "kty": "OKP",
        "x": "COb-ijIhsv_W7d3Ka2m-pqFWdc2pw5NakTCwCaq8eek",
        "kid": "gs3vZHSgv7_wdKqbWLJT4O0SjkT8_urYjFwjVosInMA",
        "use": "sig",
        "alg": "EdDSA",
    },
]


def test_a_secret_gives_the_same_public_keys_for_ever_and_no_private_part(client, settings):
    settings.SECRET_KEY = SECRET

    assert client.get(PATH).json() == {"keys": ITS_KEYS}


def test_listed_secrets_replace_the_secret_key_and_keep_their_order(client, settings):
    by_default = client.get(PATH).json()["keys"]
    settings.WAYPOST_SIGNING_KEYS = ["new", SECRET]

    listed = client.get(PATH).json()["keys"]

    assert (len(listed), listed[2:]) == (4, ITS_KEYS)
    assert not [key for key in by_default if key in listed]


@pytest.mark.parametrize("path", [PATH, f"{PATH}/"])
def test_anyone_gets_the_same_answer_and_may_keep_it_briefly(client, path):
    stale = {"Authorization": "Bearer revoked", "Cookie": "sessionid=expired"}

    answer = client.get(path, headers={**stale, "Accept": "application/jwk-set+json"})

    assert (answer.status_code, answer["Content-Type"]) == (200, "application/json")
    assert (answer["Cache-Control"], answer.cookies) == ("public, max-age=300", {})
    assert "Cookie" not in answer.get("Vary", "")
