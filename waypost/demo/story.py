"""The demo's story: an agent makes four refunds. A rule decides three, and a person the fourth.

The agent is scripted. It uses the Python client over HTTP, as an agent of your own would.
"""

import json
import shlex
import sysconfig
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import urllib3
from waypost_client import AlreadyDone, Client, NotApproved, gate

from waypost.demo import papers

POLICY = "support-refunds"

_RECORD = """
The record of order {order} is sealed, and the agent has saved its evidence.
Leave the demo running, because Ctrl-C deletes these files. In another terminal,
check the evidence as an auditor would. The check reads only the two files:

  cd {folder}
  {verify} evidence.json --keys keys.json

Then change an amount in evidence.json, and see the check fail.
That is the end of the story. For more to try, read more.txt in the same folder."""


@dataclass(frozen=True)
class Refund:
    order: int
    amount: float
    cause: str
    context: str | None = None
    # The lines of its receipt, if it has one.
    bought: list[tuple[str, float]] | None = None

    @property
    def key(self) -> str:
        return f"refund/{self.order}"

    @cached_property
    def files(self) -> list[tuple[str, bytes]]:
        if not self.bought:
            return []
        return [("receipt.jpg", papers.receipt(papers.Sale.of(self.order, self.bought)))]


@dataclass(frozen=True)
class Story:
    url: str
    token: str
    # As in samples.yaml.
    script: Mapping[str, Any]
    folder: Path
    say: Callable[[str], None]

    def tell(self) -> None:
        """The client waits for the server to listen. It ends after a person has decided."""
        with Client(self.url, self.token) as client:
            for routine in self.script["routine"]:
                self._pay(client, Refund(**routine))
            large = Refund(**self.script["for_a_person"])
            self.say(f"Agent: asks to pay €{large.amount} for order {large.order}, and waits ...")
            if self._pay(client, large):
                self.say("Agent: tries the same refund again, as it would after a crash ...")
                self._pay(client, large)
            else:
                self.say("A decision is final. To see the agent pay, start the demo again later.")
            self._save_evidence(client, large)

    def _pay(self, client: Client, wanted: Refund) -> bool:
        """Whether money was paid."""

        @gate(
            client,
            "Refund order {order}",
            key=wanted.key,
            policy=POLICY,
            once=True,
            editable={"amount": {"minimum": 1, "maximum": wanted.amount}},
            context=wanted.context,
            attachments=wanted.files,
        )
        def refund(order: int, amount: float, cause: str) -> float:
            """Stands for a call to a payment provider."""
            return amount

        try:
            paid = refund(wanted.order, wanted.amount, wanted.cause)
        except NotApproved as refusal:
            self.say(f"Agent: paid nothing for order {wanted.order}. {refusal.decision}")
            return False
        except AlreadyDone:
            self.say("Agent: paid nothing more, because that approval has been used.")
            return False
        [approval] = client.approvals(key=wanted.key)
        self.say(f"Agent: paid €{paid} for order {wanted.order}. {approval.decision}")
        return True

    def _save_evidence(self, client: Client, refund: Refund) -> None:
        [approval] = client.approvals(key=refund.key)
        keys = urllib3.request("GET", f"{self.url}/.well-known/jwks.json", timeout=30).json()
        for name, content in (("evidence.json", client.evidence(approval)), ("keys.json", keys)):
            (self.folder / name).write_text(json.dumps(content, indent=2))
        verify = shlex.quote(str(Path(sysconfig.get_path("scripts"), "waypost-verify")))
        folder = shlex.quote(str(self.folder))
        self.say(_RECORD.format(order=refund.order, folder=folder, verify=verify))
