"""The fake's HTTP side: tokens, scopes, rate limits and faults, in front of the methods."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from waypost.demo.fake_slack import methods
from waypost.demo.fake_slack.blocks import Json
from waypost.demo.fake_slack.faults import RATES, Down, Dropped, Error, Fault, Hang, RateLimited
from waypost.demo.fake_slack.interactions import Interactions
from waypost.demo.fake_slack.methods import Refusal
from waypost.demo.fake_slack.page import Page
from waypost.demo.loopback import LoopbackServer, Received, Reply

_JSON = {"Content-Type": "application/json; charset=utf-8"}


@dataclass(frozen=True)
class Call:
    # A method's name, or "response_url".
    method: str
    args: Json
    answer: Json

    @property
    def error(self) -> str | None:
        return self.answer.get("error")


class FakeSlack(Interactions, LoopbackServer):
    bot_token = "xoxb-fake"
    app_token = "xapp-fake"

    def __init__(
        self, *, clock: Callable[[], float] = time.time, manifest: Json | None = None
    ) -> None:
        """Without a manifest, the app has every scope."""
        Interactions.__init__(self, clock, manifest)
        LoopbackServer.__init__(self)
        self.api_url = f"{self.origin}/api/"
        self.rates = dict(RATES)
        self.faults: dict[str, Fault] = {}
        self.calls: list[Call] = []
        # The calls that were the app's mistake: all errors but faults and searches for an email.
        self.refused: list[Call] = []
        self.page = Page(self)
        self._hangs: set[Hang] = set()
        # By method and channel: how many calls of the burst were used up, and when.
        self._used: dict[tuple[str, str], tuple[float, float]] = {}

    @property
    def environment(self) -> dict[str, str]:
        """The settings of a Waypost that is this fake's app, and takes clicks over HTTP."""
        return {
            "WAYPOST_SLACK_BOT_TOKEN": self.bot_token,
            "WAYPOST_SLACK_SIGNING_SECRET": self.signing_secret,
            "WAYPOST_SLACK_API_URL": self.api_url,
        }

    def __exit__(self, *_: object) -> None:
        for hang in list(self._hangs):
            hang.release()
        self.sockets.close()
        super().__exit__()

    def answer(self, request: Received) -> Reply | None:
        folder, _, name = urlsplit(request.path).path[1:].partition("/")
        if folder not in ("api", "actions"):
            return self.page.answer(request)
        method = name if folder == "api" else "response_url"
        fault = self.faults.get(method) or self.faults.get("*")
        if isinstance(fault, Hang):
            self._hangs.add(fault)
            fault.reached.set()
            fault.released.wait()
        args: Json = {}
        with self.changed:
            try:
                args = _arguments(request)
                _inject(fault)
                if folder == "api":
                    result = self._call(method, args, request)
                else:
                    result = methods.respond(self, name, args)
                status, answer = 200, {"ok": True, **result}
            except Refusal as refusal:
                status, answer = refusal.status, refusal.body
            call = Call(method, args, answer)
            self.calls.append(call)
            injected = isinstance(fault, Down | RateLimited | Error)
            if call.error not in (None, "users_not_found") and not injected:
                self.refused.append(call)
            self.changed.notify_all()
        if isinstance(fault, Dropped):
            return None
        if status == 503:
            return Reply(503, "Service Unavailable", {"Content-Type": "text/html"})
        if status == 429:
            body = json.dumps({"ok": False, "error": "ratelimited"})
            return Reply(429, body, _JSON | {"Retry-After": str(answer["retry_after"])})
        if call.error and folder == "actions" and status == 200:
            status = 400
        return Reply(status, json.dumps(answer), _JSON)

    def _call(self, method: str, args: Json, request: Received) -> Json:
        for_sockets = method == "apps.connections.open"
        if method not in methods.METHODS and not for_sockets:
            raise Refusal("unknown_method")
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not token and not _is_json(request):
            token = args.get("token", "")
        if not token:
            raise Refusal("not_authed")
        if token not in (self.bot_token, self.app_token):
            raise Refusal("invalid_auth")
        if token != (self.app_token if for_sockets else self.bot_token):
            raise Refusal("not_allowed_token_type")
        if for_sockets:
            self._spend(method, args)
            return {"url": self.sockets.new_url()}
        function, scope = methods.METHODS[method]
        if scope and not self.has_scope(scope):
            raise Refusal("missing_scope", needed=scope)
        self._spend(method, args)
        return function(self, args)

    def _spend(self, method: str, args: Json) -> None:
        if (rate := self.rates.get(method)) is None:
            return
        key = method, methods.destination(self, args).id if method == "chat.postMessage" else ""
        now, per_second = self.clock(), rate.per_minute / 60
        used, then = self._used.get(key, (0, now))
        used = max(0, used - (now - then) * per_second) + 1
        # Rounded, so that a caller who waits exactly as long as it was told is let in.
        if (wait := round((used - rate.burst) / per_second, 3)) > 0:
            raise Refusal("ratelimited", status=429, retry_after=math.ceil(wait))
        self._used[key] = used, now


def _inject(fault: Fault | None) -> None:
    match fault:
        case Down():
            raise Refusal("service_unavailable", status=503)
        case RateLimited(retry_after):
            raise Refusal("ratelimited", status=429, retry_after=retry_after)
        case Error(code):
            raise Refusal(code)


def _is_json(request: Received) -> bool:
    return request.headers.get("content-type", "").startswith("application/json")


def _arguments(request: Received) -> Json:
    query = dict(parse_qsl(urlsplit(request.path).query))
    if not _is_json(request):
        return query | dict(parse_qsl(request.body.decode(errors="replace")))
    try:
        body = json.loads(request.body or "{}")
    except ValueError:
        raise Refusal("invalid_json") from None
    if not isinstance(body, dict):
        raise Refusal("json_not_object")
    return query | {name: value for name, value in body.items() if value is not None}
