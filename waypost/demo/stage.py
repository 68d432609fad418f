"""Setting the demo up: its people, its service, its approvals, and what it tells the newcomer."""

import io
import json
import secrets
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from django.conf import settings
from django.urls import reverse
from ruamel.yaml import YAML
from waypost_client import Client

from approvals import clock
from approvals.access import grants, people, tokens
from approvals.access.delegating import delegate
from approvals.files import uploads
from approvals.lifecycle.commenting import comment
from approvals.lifecycle.registration import register
from approvals.lifecycle.voting import vote
from approvals.models import Approval, GrantKind, Group, NamedPolicy, Person, Role, Service
from approvals.policy.definition import Policy
from runs.engine.starting import start
from waypost.demo import gateway, history, papers, slack_workspace, story
from waypost.demo.fake_google import PROJECT
from waypost.demo.fake_notices import FakeNotices
from waypost.demo.fake_slack import FakeSlack
from waypost.demo.fake_workflows import Decision, FakeWorkflows

# With the agent's first lines, it must fit 24 lines of 80 columns.
_WELCOME = """\
Waypost demo. Ctrl-C stops it and deletes its data.

A shop's scripted support agent wants to make four refunds. A rule approves
those up to €50. One is larger, so the agent waits for you.

1. Sign in at {url}
     Username: manager-1
     Password: {password}
2. Open the refund for order {order}. The customer keeps a part of the order, so
   press Edit, lower the amount to 120, and press Approve.
   To see the three refunds that the rule approved, open the tab "All".
3. Come back here. The agent pays what you approved, once, and saves the proof.

More to try (Slack, the MCP gateway, the API, the admin's pages) is in
{more}
"""

_MORE = """\
More to try in the Waypost demo

Everyone signs in at {url} with the password {password}
The refund that the agent in your terminal waits for is in manager-1's inbox.

The inbox
  Sign in as reviewer-1. Among the requests are a refund with two stages, a
  revised newsletter, a purchase with a form that you decide for someone who is
  away, and replies to clear in bulk. Press ? for the keyboard's keys.
  To share the refunds' queue, sign in as finance-1 in a private window too, and
  press Take next in both.

Where decisions go
  Most are POSTed to a Cloud Workflows callback on a FAKE of Google on this
  machine, at {fake}
  The others belong to local runs, whose agents use a SCRIPTED model. Each links
  to its run, where you can watch your decision resume it.
  What these workflows and runs print is in {log}

Slack, mail and chat
  You can also decide refunds in a FAKE of Slack, at {slack}
  The mail and chat that Waypost sends stay on this machine, at {notices}

Rules
  A rule approves small vouchers by itself. As reviewer-1, check its work in the
  tab Spot checks. As admin-1, see four MADE-UP weeks at
  {url}/insights, and a replay and a suggested rule at
  {url}{editor}

When something is stuck
  As admin-1, open {url}/admin/stuck/ and fix the decision
  that was not delivered.

The API
  Register a request of your own, and decide it as reviewer-1:

curl {url}/api/v1/approvals -H 'Authorization: Bearer {token}' -d '{body}'

The MCP gateway
  Paste this line under "mcpServers" in an MCP client's settings, and ask the
  agent to read and then to change notes.txt. Reads pass, and writes wait for
  reviewer-1. The file server needs Node.

{gateway}
"""


def set_up(
    google: FakeWorkflows,
    notices: FakeNotices,
    slack: FakeSlack,
    log: Path,
    say: Callable[[str], None],
) -> story.Story:
    """Fill an empty installation, say the welcome, and write `more.txt` beside the samples' log."""
    folder = log.parent
    samples = YAML(typ="safe").load((files("waypost.demo") / "samples.yaml").read_bytes())
    password = f"demo-{secrets.token_hex(4)}"
    admin = people.add_person("admin-1", "admin-1@example.com", role=Role.ADMIN, password=password)
    cast = {
        name: people.add_person(name, f"{name}@example.com", groups=groups)
        for name, groups in samples["people"].items()
    }
    # Hashing it for each of them would hold up the start by seconds.
    Person.objects.update(password=admin.password)
    for absent, stand_in in samples["absences"].items():
        delegate(cast[absent], cast[stand_in], clock.now(), clock.now() + timedelta(weeks=1))
    Group.objects.get(name="finance").channels.create(url=notices.chat_url, label="A fake chat")
    slack_workspace.set_up(slack, cast.values(), samples["slack"])

    for name, rules in samples["policies"].items():
        NamedPolicy.objects.create(name=name, rules=Policy.parse(rules).model_dump(mode="json"))
    granted = [
        (GrantKind.POLICY, name) for name in ("default", history.POLICY, *samples["policies"])
    ]
    granted += [(GrantKind.FLOW, request["flow"]) for request in samples["runs"]]
    granted += [(GrantKind.WORKFLOWS_PROJECT, PROJECT), (GrantKind.WEBHOOK_ORIGIN, google.origin)]
    service = grants.add_service("shop-agent", granted)
    token = tokens.issue(service).secret
    desk = [cast[name] for name, groups in samples["people"].items() if history.POLICY in groups]
    history.add(service, desk, admin.actor, samples[history.POLICY])

    def target(workflow: str) -> dict[str, Any]:
        callback = google.execute(workflow, partial(_acknowledge, token))
        return {"type": "cloud_workflows", "url": callback.url, "await_timeout": "3d"}

    ids: dict[str, str] = {}
    for workflow, sample in samples["approvals"].items():
        so_far = sample.pop("so_far", [])
        if sample.pop("after_a_pause", False):
            slack_workspace.send_waiting()
        sample.update(key=workflow, target=target(workflow), revises=ids.get(sample.get("revises")))
        if "attachments" in sample:
            sample["attachments"] = _upload(service, sample["attachments"], sample.pop("sale", {}))
        approval, _ = register(service, sample)
        ids[workflow] = approval.id.hex
        for said in so_far:
            _say(cast[said.pop("by")], approval, said)

    webhook = {"type": "webhook", "url": google.webhook_url}
    stuck, _ = register(service, {**samples["undeliverable"], "target": webhook})
    _say(cast["reviewer-1"], stuck, {"action": "approve"})

    for request in samples["runs"]:
        start(service, request)

    own = {
        "key": "my-first",
        "title": "Send a welcome email",
        "draft": "Hello, and **welcome** to the shop.",
        "target": target("my-first"),
    }
    vouchers = NamedPolicy.objects.get(name=history.POLICY)
    more = _MORE.format(
        url=settings.WAYPOST_URL,
        password=password,
        editor=reverse("admin:approvals_namedpolicy_change", args=[vouchers.pk]),
        fake=google.origin,
        notices=notices.origin,
        slack=slack.origin,
        token=token,
        gateway=gateway.set_up(folder / "notes"),
        body=json.dumps(own),
        log=log,
    )
    (folder / "more.txt").write_text(more, encoding="utf-8")
    welcome = _WELCOME.format(
        url=settings.WAYPOST_URL,
        password=password,
        order=samples["story"]["for_a_person"]["order"],
        more=folder / "more.txt",
    )
    say(welcome + "\n")

    agent = grants.add_service("support-agent", [(GrantKind.POLICY, story.POLICY)])
    secret = tokens.issue(agent).secret
    return story.Story(settings.WAYPOST_URL, secret, samples["story"], folder, say)


def _upload(service: Service, attachments: dict[str, Any], sale: dict[str, Any]) -> list[str]:
    ids = []
    for name, source in attachments.items():
        if "drawn" in source:
            draw = {"receipt": papers.receipt, "invoice": papers.invoice}[source["drawn"]]
            content = draw(papers.Sale.of(**sale))
        else:
            content = source["text"].encode()
        ids.append(uploads.upload(service, name, io.BytesIO(content))[0].id.hex)
    return ids


def _say(person: Person, approval: Approval, said: dict[str, str]) -> None:
    if "action" in said:
        vote(person, approval.id, {**said, "draft_hash": approval.draft_hash})
    else:
        comment(person, approval.id, said)


def _acknowledge(token: str, decision: Decision) -> None:
    """The client waits for the server, which can deliver a sample before it listens."""
    with Client(settings.WAYPOST_URL, token) as client:
        client.ack(decision["approval_id"])
