"""An OpenID provider and the keys of Google's IAP, each on loopback."""

import json
import secrets
import time
from base64 import b64encode, urlsafe_b64encode
from hashlib import sha256
from html import escape
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from waypost.demo.loopback import LoopbackServer, Reply

CLIENT_ID, CLIENT_SECRET = "waypost", "only-the-provider-knows"
AUDIENCE = "/projects/123/locations/europe-west1/services/waypost"


def rsa_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


_RSA_KEY = rsa_key()


def _json(body, status=200):
    return Reply(status, json.dumps(body), {"Content-Type": "application/json"})


def _given(claims):
    """A claim that a test sets to None is left out."""
    return {name: value for name, value in claims.items() if value is not None}


class _Server(LoopbackServer):
    """`faults` has, for a path, one of the faults in `peers`."""

    def __init__(self):
        super().__init__()
        self.faults = {}

    def answer(self, request):
        fault = self.faults.get(urlsplit(request.path).path, lambda handle: handle())
        return fault(lambda: self.handle(request))


class OpenIDProvider(_Server):
    """As strict as a real one about the client's secret, the redirect URI, PKCE and used codes."""

    def __init__(self):
        super().__init__()
        self.redirect_uris = ["http://127.0.0.1:8000/accounts/company/callback/"]
        self.signing_key = _RSA_KEY
        # What a test wants different in each of the provider's answers.
        self.discovery, self.id_token, self.userinfo = {}, {}, {}
        self._by_code, self._by_access_token = {}, {}

    @property
    def environment(self):
        return {
            "WAYPOST_OIDC_ISSUER": self.origin,
            "WAYPOST_OIDC_CLIENT_ID": CLIENT_ID,
            "WAYPOST_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        }

    def handle(self, request):
        url = urlsplit(request.path)
        form = dict(parse_qsl(request.body.decode()))
        authorization = request.headers.get("authorization", "")
        match request.method, url.path:
            case "GET", "/.well-known/openid-configuration":
                return _json(_given(self._configuration() | self.discovery))
            case "GET", "/authorize":
                return _sign_in_page(request.path)
            case "POST", "/authorize":
                return self._authorize(dict(parse_qsl(url.query)), form)
            case "POST", "/token":
                return self._exchange(form, authorization)
            case "GET", "/keys":
                key = jwt.algorithms.RSAAlgorithm.to_jwk(_RSA_KEY.public_key(), as_dict=True)
                return _json({"keys": [{**key, "kid": "key-1"}]})
            case "GET", "/userinfo":
                account = self._by_access_token.get(authorization.removeprefix("Bearer "))
                return _json(_given(account | self.userinfo)) if account else Reply(401)
        return Reply(404)

    def _configuration(self):
        return {
            "issuer": self.origin,
            "authorization_endpoint": f"{self.origin}/authorize",
            "token_endpoint": f"{self.origin}/token",
            "jwks_uri": f"{self.origin}/keys",
            "userinfo_endpoint": f"{self.origin}/userinfo",
        }

    def _authorize(self, asked, form):
        is_known = asked["client_id"] == CLIENT_ID and asked["redirect_uri"] in self.redirect_uris
        scopes = set(asked["scope"].split())
        offered = {"openid", "profile", "email", *self.discovery.get("scopes_supported", [])}
        if not (is_known and {"openid", "email"} <= scopes <= offered):
            return Reply(400, "Unknown client, redirect URI or scope.")
        if "email" in form:
            answer = {"code": secrets.token_hex(8)}
            subject = form.get("sub", f"account-of-{form['email'].lower()}")
            account = {"sub": subject, "email": form["email"], "email_verified": True}
            self._by_code[answer["code"]] = asked, account
        else:
            answer = {"error": "access_denied"}
        query = urlencode({**answer, "state": asked["state"]})
        return Reply(302, headers={"Location": f"{asked['redirect_uri']}?{query}"})

    def _exchange(self, form, authorization):
        if "client_secret_post" in self.discovery.get("token_endpoint_auth_methods_supported", []):
            is_client = (form["client_id"], form["client_secret"]) == (CLIENT_ID, CLIENT_SECRET)
        else:
            credentials = b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
            is_client = authorization == f"Basic {credentials}"
        if not is_client:
            return _json({"error": "invalid_client"}, 401)
        asked, account = self._by_code.pop(form["code"], ({}, None))
        digest = sha256(form["code_verifier"].encode()).digest()
        proof = urlsafe_b64encode(digest).decode().rstrip("="), form["redirect_uri"]
        if proof != (asked.get("code_challenge"), asked.get("redirect_uri")):
            return _json({"error": "invalid_grant"}, 400)
        now = int(time.time())
        claims = {"iss": self.origin, "aud": CLIENT_ID, "iat": now, "exp": now + 300}
        claims = _given(claims | account | {"nonce": asked["nonce"]} | self.id_token)
        id_token = jwt.encode(claims, self.signing_key, "RS256", {"kid": "key-1"})
        access_token = secrets.token_hex(8)
        self._by_access_token[access_token] = account
        return _json({"access_token": access_token, "token_type": "Bearer", "id_token": id_token})


def _sign_in_page(action):
    page = (
        '<!doctype html><title>Provider</title><link rel="icon" href="data:,">'
        f'<form method="post" action="{escape(action)}">'
        '<label>Work email <input name="email"></label><button>Next</button></form>'
    )
    return Reply(200, page, {"Content-Type": "text/html"})


class Proxy(_Server):
    """Signs headers as IAP does, and serves the key to check them with."""

    def __init__(self):
        super().__init__()
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.fetches = 0

    @property
    def environment(self):
        return {"WAYPOST_IAP_AUDIENCE": AUDIENCE, "WAYPOST_IAP_KEYS_URL": f"{self.origin}/keys"}

    def handle(self, request):
        self.fetches += 1
        pem = self.key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        return _json({"key-1": pem.decode()})

    def header(self, address, *, key=None, key_id="key-1", **changes):
        now = int(time.time())
        claims = {
            "iss": "https://cloud.google.com/iap",
            "aud": AUDIENCE,
            "sub": f"accounts.google.com:{address.lower()}",
            "email": address,
            "iat": now,
            "exp": now + 600,
        }
        token = jwt.encode(_given(claims | changes), key or self.key, "ES256", {"kid": key_id})
        return {"X-Goog-IAP-JWT-Assertion": token}
