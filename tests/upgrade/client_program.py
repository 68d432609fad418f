"""A service's program, to run with a release's client. It prints what each call gave it."""

import json
import sys

import waypost_client
from waypost_client import Client, WaypostError


def refusal(call, *arguments, **fields):
    try:
        call(*arguments, **fields)
    except WaypostError as error:
        return type(error).__name__


def main(webhook):
    client = Client()
    decision = client.ask("Refund", key="client/asked", draft={"data": {"amount": 120}})
    client.ack(decision)
    events = [event.type for event in client.events(decision.approval_id)]
    withdrawn = client.cancel(client.register("Deploy", key="client/withdrawn"))
    signalled = client.start_run("signal", key="client/signalled")
    client.signal(signalled, "wait", key="once", data=7)
    cancelled = client.cancel_run(client.start_run("signal", key="client/cancelled"))
    verified = waypost_client.verify_webhook(
        webhook["body"].encode(), webhook["headers"], webhook["secret"]
    )
    erased = client.get(webhook["erased"])
    return {
        "client": waypost_client.__file__,
        "decision": [bool(decision), decision.decided_by.id, decision.draft.data],
        "acknowledged": "delivery.acknowledged" in events,
        "withdrawn": client.get(withdrawn).decision.outcome,
        "listed": [each.key for each in client.approvals(status="cancelled", key=withdrawn.key)],
        "signal": client.wait_for_run(signalled).state["wait"],
        "cancelled": client.wait_for_run(cancelled).status,
        "webhook": verified.raw,
        "erased": [erased.title, erased.decision.outcome, erased.decision.draft.data],
        "refusals": [
            refusal(client.register, "Refund", key=erased.key),
            refusal(client.register, "Another title", key="client/asked"),
            refusal(client.register, "Refund", key="client/invalid", deadline="soon"),
            refusal(client.get, "0" * 32),
            refusal(Client(token="wrong").approvals),
        ],
    }


if __name__ == "__main__":
    print(json.dumps(main(json.loads(sys.argv[1]))))
