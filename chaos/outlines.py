"""The names of a trial's flows, steps and tool. The checker reads the same names."""

REFUND_FLOW, TRIP_FLOW, AGENT_FLOW = "refund", "trip", "support"

GATE = "review"
# The refund's steps, in order.
BEFORE_GATE, AFTER_GATE = ("reserve", "score"), ("pay", "notify")
# The trip's: three before its gate, and one after. A run's input may name one that raises.
BOOKINGS, CHARGE = ("flight", "hotel", "car"), "charge"
# An agent's model proposes a call of the tool, and then answers. The answer is its step's result.
PROPOSAL, TOOL, ANSWER = "proposal", "give_credit", "answer"

# What must have run, for a run to complete.
STEPS = {
    REFUND_FLOW: (*BEFORE_GATE, *AFTER_GATE),
    TRIP_FLOW: (*BOOKINGS, CHARGE),
    AGENT_FLOW: (ANSWER,),
}
NEED_APPROVAL = (*AFTER_GATE, CHARGE, TOOL)
# Each step that has a compensation, and the name under which that reports itself.
UNDOS = {BEFORE_GATE[0]: "release", **{step: f"undo_{step}" for step in STEPS[TRIP_FLOW]}}
