"""A model of one approval under the rules in docs/policies.md, with no database."""

from collections import Counter
from dataclasses import dataclass, field

GROUPS = {
    "support-1": ["support"],
    "support-2": ["support"],
    "both-1": ["support", "finance"],
    "finance-1": ["finance"],
    "finance-2": ["finance"],
    "lead-1": ["leads"],
    "requester": ["support", "finance"],
    "outsider": [],
    "operator": [],
}
ESCALATION, DEADLINE, VALID_FOR = 60, 240, 100
OUTCOMES = {"reject": "rejected", "request_changes": "changes_requested"}


@dataclass
class Model:
    amount: int
    quorum: int
    on_deadline: str
    status: str = "pending"
    decided_by: str | None = None
    # Times are in minutes since the registration.
    now: int = 0
    stage_opened: int = 0
    escalated: bool = False
    edits: int = 0
    approvers: dict = field(default_factory=dict)
    votes: list = field(default_factory=list)
    added: set = field(default_factory=set)
    # Those who are out of their groups, and when each absence ends.
    left: set = field(default_factory=set)
    away_until: dict = field(default_factory=dict)
    ended: int | None = None
    # As the API shows it, without the time and the detail.
    use: dict | None = None
    is_unapproved: bool = False

    @property
    def stage(self):
        needed = Counter({1: self.quorum, 2: 2 if self.amount > 1000 else 0})
        return min(needed - Counter(self.approvers.values()), default=None)

    def may_vote(self, name):
        asked = {"finance"} if self.stage == 2 else {"support"}
        if self.stage == 1 and self.escalated:
            asked.add("leads")
        groups = set() if name in self.left else {*GROUPS[name]}
        is_asked = bool(asked & groups) or (name, self.stage) in self.added
        return self.has_a_vote_left(name) and is_asked

    def is_away(self, name):
        return self.now < self.away_until.get(name, 0)

    def has_a_vote_left(self, name):
        return self.status == "pending" and name != "requester" and name not in self.approvers

    def vote(self, name, action, amount):
        self.votes.append((name, action))
        if action != "approve":
            return self.end(OUTCOMES[action], name)
        voted_in = self.stage
        voids = amount != self.amount and bool(self.approvers)
        if amount != self.amount:
            self.amount, self.approvers, self.edits = amount, {}, self.edits + 1
        self.approvers[name] = voted_in
        if self.stage is None:
            self.end("approved", name)
        elif voids or self.stage != voted_in:
            self.stage_opened = self.now

    def wait(self, minutes):
        self.now += minutes
        if self.now >= DEADLINE:
            self.end("expired" if self.on_deadline == "reject" else "cancelled", "policy")
        elif self.stage == 1 and self.now >= self.stage_opened + ESCALATION:
            self.escalated = True

    def end(self, status, by):
        if self.status == "pending":
            self.status, self.decided_by, self.ended = status, by, self.now

    def redeem(self, by, amount):
        """The refusal's code, or None."""
        if self.status != "approved":
            return "still_pending" if self.status == "pending" else "not_approved"
        if self.use and (self.use["by"] != by or self.use["result"]):
            return "already_redeemed"
        if not self.use and self.now > self.ended + VALID_FOR:
            return "no_longer_valid"
        if amount not in (None, self.amount):
            return "draft_mismatch"
        self.use = self.use or {"by": by, "result": None, "matches": None}
        return None

    def report(self, result, amount):
        said = {"result": result, "matches": amount and amount == self.amount}
        has_acted = amount or result == "done"
        is_unapproved = said["matches"] is False or (has_acted and self.status != "approved")
        self.use = self.use or {"by": None, "result": None, "matches": None}
        for name, value in said.items():
            replaces = self.use[name] is None or (is_unapproved and not self.is_unapproved)
            if value is not None and replaces:
                self.use[name] = value
        self.is_unapproved |= bool(is_unapproved)
