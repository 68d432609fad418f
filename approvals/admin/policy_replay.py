"""What the editor says of the text as typed: its replay on recent history, and a suggestion."""

import json
from itertools import islice

from approvals.models import Approval
from approvals.policy import suggestions
from approvals.policy.additions import entry_of
from approvals.policy.definition import OnDeadline, Policy
from approvals.policy.writing import fields_of
from approvals.replay import history
from approvals.replay.replays import replay

_MOST_LINKED = 10


class RecentReplay:
    def __init__(self, name: str, policy: Policy, *, may_suggest: bool) -> None:
        precedents = history.recent(name)
        with replay(policy.rules, precedents) as self.result:
            newest = list(islice(self.result.disagreements(newest_first=True), _MOST_LINKED))
        titled = Approval.objects.only("title").in_bulk([each.approval_id for each in newest])
        self.disagreements = [
            (titled[each.approval_id], each) for each in newest if each.approval_id in titled
        ]
        self.unlinked = self.result.disagreed - len(self.disagreements)
        self.start = precedents[0].registered_at if precedents else None
        self.silence_approves = policy.on_deadline is OnDeadline.APPROVE
        self.suggestion = None
        if may_suggest and self.start:
            disputed = history.disputed(name, self.start)
            evidence = sorted([*precedents, *disputed], key=lambda each: each.registered_at)
            self.suggestion = suggestions.suggest(policy.rules, evidence)
        if self.suggestion:
            self.entry = entry_of(self.suggestion.rule)
            # The button sends the rule back, so what is added is what was shown.
            self.fields = json.dumps(fields_of(self.suggestion.rule))
