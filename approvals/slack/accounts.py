"""Who a Slack account is, and which account a person has. `NotEligible` says why not."""

from datetime import timedelta

from approvals import clock
from approvals.access import slack_links
from approvals.models import Person, SlackAccount
from approvals.problems import NotEligible
from approvals.slack import api
from approvals.slack.api import Json, Trouble

# For sending, which must leave some of Slack's 100 lookups a minute to the clicks.
_CHECK_HOLDS_FOR = timedelta(minutes=10)
_OUTSIDER = "This Slack account belongs to another workspace, so it cannot decide here."


def person_behind(user_id: str) -> Person:
    """Of a click. Raises `Trouble` if the account is new, and Slack does not say whose it is."""
    if person := slack_links.person_of(user_id):
        _confirm(person.slack_account, api.HURRIED_SECONDS)
        return person
    return _link(_look_up(user_id, api.HURRIED_SECONDS), api.HURRIED_SECONDS)


def reach(account: SlackAccount) -> None:
    """Give it a `user_id` and a `conversation`, or store why the person cannot be written to."""
    now = clock.now()
    if account.checked_at and abs(now - account.checked_at) < _CHECK_HOLDS_FOR:
        if account.obstacle:
            raise NotEligible(account.obstacle)
        if account.conversation:
            return
    try:
        if account.user_id:
            _confirm(account, api.PATIENCE_SECONDS)
        else:
            account.user_id = _find(account.person)
    except NotEligible as refusal:
        _store(account, obstacle=refusal.detail, checked_at=now)
        raise
    if not account.conversation:
        opened = api.call("conversations.open", users=account.user_id)
        account.conversation = opened["channel"]["id"]
    _store(account, conversation=account.conversation, checked_at=now)


def forget_conversation(account: SlackAccount) -> None:
    """An app that was made anew cannot write to those of the old one."""
    _store(account, conversation=None)


def _store(account: SlackAccount, **changes: object) -> None:
    """Unless it has been linked or unlinked since it was read."""
    SlackAccount.objects.filter(pk=account.pk, user_id=account.user_id).update(**changes)


def _find(person: Person) -> str:
    try:
        user = api.call("users.lookupByEmail", email=person.email)["user"]
    except Trouble as trouble:
        if trouble.code != "users_not_found":
            raise
        raise NotEligible("No Slack account has this person's email address.") from None
    if _link(user, api.PATIENCE_SECONDS) != person:
        raise NotEligible("The Slack account with this person's address is someone else's.")
    return str(user["id"])


def _link(user: Json, patience: int) -> Person:
    _check_member(user, patience)
    email = user.get("profile", {}).get("email")
    if not email or user.get("is_email_confirmed") is False:
        raise NotEligible("This Slack account has no confirmed email address to know it by.")
    return slack_links.link(user["id"], email)


def _confirm(account: SlackAccount, patience: int) -> None:
    """A member may since have become a guest. If Slack does not say, its last answer stands."""
    obstacle = None
    try:
        _check_member(_look_up(str(account.user_id), patience), patience)
    except NotEligible as refusal:
        obstacle = refusal.detail
    except Trouble:
        obstacle = account.obstacle
    if obstacle != account.obstacle:
        _store(account, obstacle=obstacle)
    if obstacle:
        raise NotEligible(obstacle)


def _look_up(user_id: str, patience: int) -> Json:
    try:
        return dict(api.call("users.info", patience, user=user_id)["user"])
    except Trouble as trouble:
        if trouble.code not in ("user_not_found", "user_not_visible"):
            raise
        raise NotEligible(_OUTSIDER) from None


def _check_member(user: Json, patience: int) -> None:
    """Only then does its address mean anything: another workspace may give its people any."""
    if user.get("is_bot") or user.get("is_app_user") or user["id"] == "USLACKBOT":
        raise NotEligible("This Slack account is a bot, and only people can decide.")
    if user.get("deleted"):
        raise NotEligible("This Slack account is deactivated.")
    if user.get("is_restricted") or user.get("is_ultra_restricted"):
        raise NotEligible("This Slack account is a guest, and guests cannot decide in Slack.")
    # On Enterprise Grid, `team_id` is only one of a person's workspaces.
    theirs = [user.get("team_id"), *user.get("enterprise_user", {}).get("teams", ())]
    if user.get("is_stranger") or api.workspace(patience) not in theirs:
        raise NotEligible(_OUTSIDER)
