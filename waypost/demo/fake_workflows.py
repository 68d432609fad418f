"""The demo's executions on the fake of Google, and a page that shows what each has received."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.template.loader import render_to_string

from approvals import jsontext
from waypost.demo.fake_google import Callback, FakeGoogle
from waypost.demo.loopback import Received, Reply

Decision = dict[str, Any]


@dataclass
class Execution:
    workflow: str
    callback: Callback
    # The body that arrived, indented.
    received: str | None = None


class FakeWorkflows(FakeGoogle):
    def __init__(self) -> None:
        super().__init__()
        self._executions: list[Execution] = []
        self.webhook_url = f"{self.origin}/webhook"
        self._webhook_is_up = False

    def execute(self, workflow: str, acknowledge: Callable[[Decision], None]) -> Callback:
        """Start an execution that awaits its callback, acknowledges the decision, and ends."""
        execution = Execution(workflow, self.create_callback(workflow))
        self._executions.append(execution)
        threading.Thread(target=self._run, args=[execution, acknowledge], daemon=True).start()
        return execution.callback

    def _run(self, execution: Execution, acknowledge: Callable[[Decision], None]) -> None:
        body = self.await_callback(execution.callback, None).body
        decision = json.loads(body)
        execution.received = jsontext.indented(jsontext.read(body))
        print(
            f"Fake Google: the workflow {execution.workflow!r} received its callback: "
            f"{decision['outcome']} by {decision['decided_by']['id']}."
        )
        acknowledge(decision)
        execution.callback.execution_has_ended = True

    def _receive_webhook(self, request: Received) -> Reply:
        """It turns the first request away for good, which leaves a delivery to mend."""
        if not self._webhook_is_up:
            self._webhook_is_up = True
            return Reply(410)
        print(f"The webhook received the decision on {json.loads(request.body)['key']!r}.")
        return Reply(200)

    def answer(self, request: Received) -> Reply | None:
        if (request.method, request.path) == ("POST", "/webhook"):
            return self._receive_webhook(request)
        if (request.method, request.path) != ("GET", "/"):
            return super().answer(request)
        context = {"executions": self._executions, "waypost_url": settings.WAYPOST_URL}
        page = render_to_string("demo/fake_google.html", context)
        return Reply(200, page, {"Content-Type": "text/html; charset=utf-8"})
