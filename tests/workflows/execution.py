"""One execution of a workflow: Google's standard library, over real HTTP and the fake of Google."""

from uuid import uuid4

import requests

from tests.workflows.expressions import map_get
from tests.workflows.interpreter import Interpreter, Raised

ACCOUNT = "workflow@shop.iam.gserviceaccount.com"
LONGEST_CALL = 1800
TIME_OUT = object()


class Execution:
    """Each of `awaits` is a function of the approval, and says what happens during one await.

    It returns `TIME_OUT`, a body for the callback, or None to await what Waypost sends.
    """

    def __init__(self, waypost, *awaits, **environment):
        self.id = str(uuid4())
        self.timeouts = []
        self.now = 0.0
        self.account = ACCOUNT
        self._waypost, self._google, self._awaits = waypost, waypost.google, list(awaits)
        self._callbacks, self._environment = {}, environment

    @property
    def approval(self):
        [approval] = self._waypost.approvals_of(self.id)
        return approval

    def run(self, source, **arguments):
        environment = {
            "WAYPOST_URL": self._waypost.relay.origin,
            "GOOGLE_CLOUD_WORKFLOW_EXECUTION_ID": self.id,
            **self._environment,
        }
        functions = {
            "sys": {"get_env": environment.get, "now": lambda: self.now},
            "map": {"get": map_get},
        }
        calls = {
            "http.post": self._post,
            "events.create_callback_endpoint": self._create_callback,
            "events.await_callback": self._await_callback,
        }
        result = Interpreter(source, calls, functions).call("main", **arguments)
        assert not self._awaits, "The workflow stopped listening early."
        return result

    def _post(self, url, auth, headers, body, timeout):
        assert auth["type"] == "OIDC"
        assert timeout <= LONGEST_CALL
        token = self._google.identity.id_token(self.account, auth["audience"])
        headers = {**headers, "Authorization": f"Bearer {token}"}
        try:
            answer = requests.post(url, json=body, headers=headers, timeout=90)
        except requests.ConnectionError:
            raise Raised({"tags": ["ConnectionError"]}) from None
        # Google promises to decode this type alone.
        is_json = answer.headers.get("Content-Type") == "application/json"
        response = {"code": answer.status_code, "body": answer.json() if is_json else answer.text}
        if not answer.ok:
            raise Raised({"tags": ["HttpError"], **response})
        return response

    def _create_callback(self, http_callback_method):
        assert http_callback_method == "POST"
        callback = self._google.create_callback()
        self._callbacks[callback.url] = callback
        return {"url": callback.url}

    def _await_callback(self, callback, timeout):
        self.timeouts.append(timeout)
        body = self._awaits.pop(0)(self.approval)
        if body is TIME_OUT:
            raise Raised({"tags": ["TimeoutError"]})
        if body is None:
            body = self._google.decision_at(self._callbacks[callback["url"]])
        return {"http_request": {"body": body}}
