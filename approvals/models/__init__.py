"""Everything that Waypost stores about approvals, and about those who ask for and decide them."""

from approvals.models.approvals import Approval, Status
from approvals.models.claims import Claim
from approvals.models.delegations import Delegation
from approvals.models.deliveries import Delivery, DeliveryStatus
from approvals.models.directory import DirectoryGroup, DirectoryUser
from approvals.models.events import Actor, Event, EventType
from approvals.models.files import Attachment, File, Preview
from approvals.models.limits import Cancellation, Usage
from approvals.models.log import Leaf, Log
from approvals.models.notices import (
    Channel,
    Mailbox,
    Notice,
    NoticeStatus,
    Occasion,
    Reason,
    Recipient,
    SlackAccount,
    SlackMessage,
)
from approvals.models.people import FormerAccount, Group, NoticesBy, Person, Role
from approvals.models.policies import NamedPolicy
from approvals.models.probes import Probe
from approvals.models.pruned import Tombstone
from approvals.models.rules import CheckStatus, RuleState, Spend, SpotCheck
from approvals.models.services import Grant, GrantKind, Service
from approvals.models.subjects import ApprovalSubject
from approvals.models.submissions import Submission
from approvals.models.tokens import Token
from approvals.models.uptime import Ballast, FailedVote, Uptime
from approvals.models.uses import Result, Use
from approvals.models.votes import Action, Ask, Vote
from approvals.work.models import Heartbeat

__all__ = [
    "Action",
    "Actor",
    "Approval",
    "ApprovalSubject",
    "Ask",
    "Attachment",
    "Ballast",
    "Cancellation",
    "Channel",
    "CheckStatus",
    "Claim",
    "Delegation",
    "Delivery",
    "DeliveryStatus",
    "DirectoryGroup",
    "DirectoryUser",
    "Event",
    "EventType",
    "FailedVote",
    "File",
    "FormerAccount",
    "Grant",
    "GrantKind",
    "Group",
    "Heartbeat",
    "Leaf",
    "Log",
    "Mailbox",
    "NamedPolicy",
    "Notice",
    "NoticeStatus",
    "NoticesBy",
    "Occasion",
    "Person",
    "Preview",
    "Probe",
    "Reason",
    "Recipient",
    "Result",
    "Role",
    "RuleState",
    "Service",
    "SlackAccount",
    "SlackMessage",
    "Spend",
    "SpotCheck",
    "Status",
    "Submission",
    "Token",
    "Tombstone",
    "Uptime",
    "Usage",
    "Use",
    "Vote",
]
