"""Rules at the gates of flows and of their agents."""

from tests.agents.desk import Desk
from tests.support.rules import EMBARGO, draft, small
from waypost.flow import Agent, Approval, Flow, Parallel, Step


def gate(name):
    return Approval(name, title="Refund", policy="refunds", draft=lambda ctx: ctx.input)


def test_a_flow_goes_on_by_itself_after_a_rule_approves_and_ends_after_one_rejects(flows, refunds):
    refunds.save(EMBARGO, small())
    paid = []
    flow = Flow("refund", steps=[gate("check"), Step("pay", lambda ctx: paid.append(ctx.input))])

    runs = [flows.run(flow, each) for each in (draft(), draft(country="XA"), draft(500))]

    assert [run["status"] for run in runs] == ["completed", "rejected", "waiting"]
    assert paid == [draft()]


def test_gates_that_open_in_one_transaction_share_the_budget(flows, refunds):
    refunds.save(small(budgets={"per": "1d", "count": 2}))

    run = flows.run(Flow("three", steps=[Parallel("all", [*map(gate, "abc")])]), draft())

    assert (run["status"], len(flows.pending(run))) == ("waiting", 1)


def test_rules_decide_each_call_of_an_agents_tool(flows, refunds, reviewer):
    def order(then, number):
        when = [{"path": "/data/tool", "one_of": "refund"}]
        when.append({"path": "/data/arguments/order", "one_of": [number]})
        return {"name": then, "when": when, "then": then, "comment": f"Order {number}."}

    refunds.save(order("approve", 1), order("reject", 2))
    desk = Desk()
    agent = Agent("help", desk.support("support", 1, 2, 3), policy="refunds")

    run = flows.run(Flow("agent", steps=[agent]), "Go")
    [third] = flows.pending(run)
    reviewer.vote(third)

    assert (flows.settle(run)["status"], desk.refunds) == ("completed", [(1, 120), (3, 120)])
    assert "Order 2." in desk.heard["support"][1]["error"]
