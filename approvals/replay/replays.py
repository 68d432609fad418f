"""What rules would have made of past requests, by the functions that registration calls."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from approvals.policy.precedents import Outcome, Precedent
from approvals.policy.rules import Rule, Then
from approvals.policy.rulings import judge
from approvals.replay.scratch import Disagreement, Scratch


@dataclass
class Tally:
    """Of the requests at which the search ended with one rule."""

    rule: Rule
    decided: int = 0
    disagreements: int = 0
    # These three went to people.
    over_budget: int = 0
    in_doubt: int = 0
    # The rule asks for a person, or else it may not approve such a request.
    reserved: int = 0
    last_doubt: str = ""

    def __str__(self) -> str:
        if self.rule.then is Then.ASK:
            first, reserved = f"would have sent {self.reserved:,} to people", 0
        else:
            verb = "approved" if self.rule.then is Then.APPROVE else "rejected"
            first, reserved = f"would have {verb} {self.decided:,}", self.reserved
        others = {
            "against what people decided": self.disagreements,
            "to people for a spent budget": self.over_budget,
            f"to people for an unknown value, as when {self.last_doubt}": self.in_doubt,
            "to people for a revision or a form with required answers": reserved,
        }
        return "; ".join([first, *(f"{n:,} {words}" for words, n in others.items() if n)])


class Replay:
    def __init__(self, rules: Sequence[Rule], scratch: Scratch) -> None:
        self._rules, self._scratch = rules, scratch
        self.tallies = {rule.name: Tally(rule) for rule in rules}
        # By what the rules would have done, and what people did.
        self._counts = Counter[tuple[Then, Outcome]]()

    def add(self, precedent: Precedent) -> None:
        """In the order of registration."""
        ruling = judged = judge(self._rules, precedent.case())
        if judged.rule:
            name, now = judged.rule.name, precedent.registered_at
            tally = self.tallies[name]
            ruling = judged.within_budgets(lambda charge: self._scratch.spent(name, charge, now))
            if ruling.decides:
                tally.decided += 1
                self._scratch.spend(name, ruling.charges, now)
            elif judged.decides:
                tally.over_budget += 1
            elif judged.doubt:
                tally.in_doubt += 1
                tally.last_doubt = judged.doubt
            else:
                tally.reserved += 1
            if precedent.outcome.contradicts(ruling.then):
                tally.disagreements += 1
                found = Disagreement(precedent.approval_id, name, ruling.then, precedent.outcome)
                self._scratch.note(found)
        self._counts[ruling.then, precedent.outcome] += 1

    @property
    def tried(self) -> int:
        return self._counts.total()

    @property
    def disagreed(self) -> int:
        return sum(tally.disagreements for tally in self.tallies.values())

    def would(self, then: Then) -> int:
        return sum(self._counts[then, outcome] for outcome in Outcome)

    def disagreements(self, *, newest_first: bool = False) -> Iterator[Disagreement]:
        return self._scratch.disagreements(newest_first=newest_first)

    @property
    def summary(self) -> str:
        """In words that follow a subject, such as "This"."""
        approved, rejected = self.would(Then.APPROVE), self.would(Then.REJECT)
        words = f"would have approved {approved:,} of the last {self.tried:,}"
        if approved:
            sent_back = ", sent back" * bool(self._counts[Then.APPROVE, Outcome.SENT_BACK])
            words += f"; people rejected{sent_back} or edited {self._against(Then.APPROVE)}"
        if rejected:
            words += f". It would have rejected {rejected:,}"
            words += f"; people approved {self._against(Then.REJECT)}"
        return f"{words}."

    def _against(self, then: Then) -> str:
        count = sum(self._counts[then, each] for each in Outcome if each.contradicts(then))
        return f"{count:,} of those" if count else "none of those"


@contextmanager
def replay(rules: Sequence[Rule], precedents: Iterable[Precedent]) -> Iterator[Replay]:
    """Budgets start full. The disagreements can be read only inside the block."""
    with closing(Scratch()) as scratch:
        result = Replay(rules, scratch)
        for precedent in precedents:
            result.add(precedent)
        yield result
