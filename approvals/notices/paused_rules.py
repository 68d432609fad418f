"""The news that spot checks have paused a rule: who gets it, and what it says."""

from urllib.parse import urlencode

from django.conf import settings
from django.db.models import QuerySet

from approvals.access.members import active_people
from approvals.models import Channel, NamedPolicy, Notice, Person, Role, RuleState
from approvals.notices.digests import Medium
from approvals.policy.definition import Policy
from approvals.policy.names import LONGEST_NAME


def people_to_tell(policy: Policy) -> QuerySet[Person]:
    """Its owners or, if none of them is active, the admins."""
    members = active_people(policy.owners)
    owners = {username for owner in policy.owners for username in members[owner]}
    active = Person.objects.filter(is_active=True).order_by("pk")
    return active.filter(username__in=owners) if owners else active.filter(role=Role.ADMIN)


def channels_to_tell(policy: Policy) -> QuerySet[Channel]:
    groups = [owner.name for owner in policy.owners if owner.kind == "group"]
    channels = Channel.objects.filter(is_active=True, group__name__in=groups).order_by("pk")
    return channels if settings.WAYPOST_SLACK_BOT_TOKEN else channels.filter(slack_channel=None)


def holds(notice: Notice) -> bool:
    """The same pause goes on, and the recipient would still be told of it."""
    state = _state(notice)
    if state.paused_at is None or state.paused_at > notice.queued_at:
        return False
    policy = Policy.stored(NamedPolicy.objects.get(name=state.policy_name).rules)
    if policy.rule(state.rule) is None:
        return False
    if notice.person_id:
        return people_to_tell(policy).filter(pk=notice.person_id).exists()
    return notice.channel in channels_to_tell(policy)


def sentences(notices: list[Notice], medium: Medium) -> list[str]:
    """One for each rule, safe for the medium."""
    states = dict.fromkeys(map(_state, notices))
    said = [_sentence(state, medium) for state in list(states)[: medium.most_items]]
    left_out = len(states) - len(said)
    return [*said, f"And {left_out:,} more."] if left_out else said


def paragraphs(notices: list[Notice], medium: Medium) -> list[str]:
    """A whole message for chat."""
    return [*sentences(notices, medium), "A paused rule asks people until an admin resumes it."]


def disagreements(notices: list[Notice]) -> str:
    """The path of the inbox's list of the decisions that spot checks disagreed with."""
    first, *others = dict.fromkeys(map(_state, notices))
    rule = {} if others else {"policy": first.policy_name, "rule": first.rule}
    return f"/?{urlencode({'tab': 'decided', **rule, 'check': 'disagreed'})}"


def _sentence(state: RuleState, medium: Medium) -> str:
    rule, policy = (medium.quote(name, LONGEST_NAME) for name in (state.rule, state.policy_name))
    checks = f"{state.disagreements:,} spot check{'s' * (state.disagreements != 1)}"
    return f"The rule “{rule}” of the policy “{policy}” is paused: {checks} disagreed with it."


def _state(notice: Notice) -> RuleState:
    assert notice.rule_state is not None
    return notice.rule_state
