"""A group's chat channels, and how mail and Slack messages to each person are going."""

from typing import Any, TypeVar

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from approvals import audit, clock
from approvals.admin import slack_channels
from approvals.admin.base import ReadOnlyAdmin, RecordAdmin, signed_in
from approvals.admin.editing import EditableAdmin, RecordForm
from approvals.admin.prompts import mend_with_a_reason, only_one
from approvals.audit import Entry
from approvals.localtime import local
from approvals.models import Channel, EventType, Mailbox, NoticeStatus, Person, SlackAccount
from approvals.notices import chat, chat_services, failures
from approvals.slack import senders

R = TypeVar("R", Channel, Mailbox, SlackAccount)
P = TypeVar("P", Mailbox, SlackAccount)

_HEALTH = ["last_sent_at", "waiting", "given_up", "failing_since", "last_error"]
_ENDINGS_IN_SLACK = (
    "This has no effect on a channel of the Slack app. The app posts nothing new when an approval "
    "ends, and always updates the messages that are there."
)


class RecipientAdmin(RecordAdmin[R]):
    def has_retry_permission(self, request: HttpRequest) -> bool:
        return signed_in(request).has_perm("approvals.retry_notices")

    def offers(self, action: str, record: R) -> bool:
        return action != "retry" or bool(record.failing_since or self.given_up(record))

    # Counted row by row, from the index. A join would read every notice that was ever sent.
    def waiting(self, recipient: R) -> int:
        return recipient.notices.filter(status=NoticeStatus.WAITING).count()

    def given_up(self, recipient: R) -> int:
        return recipient.notices.filter(status=NoticeStatus.FAILED).count()

    @admin.action(description="Retry", permissions=["retry"])
    def retry(self, request: HttpRequest, selected: QuerySet[R]) -> HttpResponse | None:
        recipients = list(selected)
        retried = mend_with_a_reason(
            self,
            request,
            recipients,
            failures.retry_as,
            question="Try these again?",
            consequence="The notices that are still true are sent now.",
            logged_as="Retried.",
        )
        if isinstance(retried, HttpResponse):
            return retried
        if retried:
            self.message_user(request, f"Trying {retried} again, with whatever is still true.")
        if left := len(recipients) - retried:
            reason = f"Left {left} alone: nothing has failed, or a try is under way."
            self.message_user(request, reason, messages.WARNING)
        return None


class ChannelForm(RecordForm[Channel]):
    # Apart from the model's `url`, so that the stored one is never put on the page.
    address = forms.CharField(
        label="Webhook URL",
        widget=forms.TextInput({"class": "vLargeTextField", "autocomplete": "off"}),
        help_text="From Slack, Teams or Google Chat, or an Apprise URL. It is never shown again.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        address = self.fields["address"]
        if settings.WAYPOST_SLACK_BOT_TOKEN:
            address.label = "Slack channel or webhook URL"
            address.help_text = (
                "For the Slack app, the channel's link or its id, such as C0123ABCD. A private "
                "channel must invite the app. Or a webhook's URL from Slack, Teams or Google Chat, "
                "or an Apprise URL, which is never shown again."
            )
        if self.instance.pk:
            address.required, address.label = False, "New webhook URL"
            if settings.WAYPOST_SLACK_BOT_TOKEN:
                address.label = "New Slack channel or webhook URL"
            address.help_text = "Leave it empty to keep the present one."

    def stored_state(self) -> list[Any]:
        return [*super().stored_state(), self.instance.label]

    def clean_address(self) -> str:
        if address := str(self.cleaned_data["address"]):
            try:
                self.cleaned_data["place"] = _place(address)
            except ValueError as error:
                raise forms.ValidationError(str(error)) from None
        return address

    def clean(self) -> dict[str, Any] | None:
        place, group = self.cleaned_data.get("place"), self.cleaned_data.get("group")
        others = Channel.objects.exclude(pk=self.instance.pk)
        others = others.filter(group=group or self.instance.group_id)
        if place and others.filter(url=place["url"], slack_channel=place["slack_channel"]).exists():
            what = "URL" if place["url"] else "id"
            self.add_error("address", f"This group already has a channel with this {what}.")
        return super().clean()

    def describe_change(self, name: str) -> str:
        if name == "address":
            place = self.cleaned_data["place"]
            return f"{'Webhook URL' if place['url'] else 'Address'} (to {place['label']})"
        if name == "group":
            return f"Group ({self.cleaned_data['group']})"
        return super().describe_change(name)


def _place(address: str) -> dict[str, Any]:
    """The fields that say where a channel posts. Raises `ValueError` for an unusable address."""
    if id := slack_channels.id_in(address):
        return {"url": "", "slack_channel": id, "label": f"Slack channel {id}"}
    return {"url": address, "slack_channel": None, "label": chat_services.label(address)}


def _is_cut_off(channel: Channel) -> bool:
    return bool(channel.slack_channel) and not settings.WAYPOST_SLACK_BOT_TOKEN


def _settings_of(channel: Channel) -> dict[str, Any]:
    """Without its URL, which is a secret."""
    names = ("label", "posts_reminders", "posts_endings", "is_active")
    return {name: getattr(channel, name) for name in names}


@admin.register(Channel)
class ChannelAdmin(RecipientAdmin[Channel], EditableAdmin[Channel]):
    form = ChannelForm
    permanent_name = "group"
    fields = [
        *("group", "label", "address", "posts_reminders", "posts_endings", "is_active"),
        *_HEALTH,
    ]
    readonly_fields = ["label", *_HEALTH]
    list_display = ["label", "group", "is_active", *_HEALTH]
    search_fields = ["group__name", "label"]
    ordering = ["group__name", "id"]
    actions = ["send_test", "retry"]

    def get_fields(self, request: HttpRequest, obj: Channel | None = None) -> list[Any]:
        may_change = self.has_change_permission(request)
        return [
            name for name in super().get_fields(request, obj) if may_change or name != "address"
        ]

    def get_form(
        self, request: HttpRequest, obj: Channel | None = None, change: bool = False, **kwargs: Any
    ) -> Any:
        if settings.WAYPOST_SLACK_BOT_TOKEN and (obj is None or obj.slack_channel):
            kwargs["help_texts"] = {"posts_endings": _ENDINGS_IN_SLACK}
        return super().get_form(request, obj, change, **kwargs)

    def warnings(self, record: Channel) -> list[str]:
        if record.is_active and _is_cut_off(record):
            return [f"Nothing is posted to this channel. {slack_channels.APP_IS_OFF}"]
        return []

    def save_model(self, request: HttpRequest, obj: Channel, form: Any, change: bool) -> None:
        before = _settings_of(obj) | form.initial
        place = form.cleaned_data.get("place", {})
        for name, value in place.items():
            setattr(obj, name, value)
        super().save_model(request, obj, form, change)
        if change and place:
            obj.save(update_fields=place)
            # What failed at the old address goes to the new one at once.
            failures.retry(obj)
        said: dict[str, Any] = {"group": obj.group.name, "channel": obj.label}
        if change:
            said["changes"] = audit.differences(before, _settings_of(obj))
            said["has_new_url"] = bool(place)
        if form.has_changed():
            type = EventType.CHANNEL_CHANGED if change else EventType.CHANNEL_ADDED
            audit.record(Entry(type, signed_in(request).actor, clock.now(), said))

    @admin.action(description="Send a test message", permissions=["change"])
    def send_test(self, request: HttpRequest, selected: QuerySet[Channel]) -> None:
        if not (channel := only_one(self, request, selected)):
            return
        send = senders.send_test if channel.slack_channel else chat.send_test
        if _is_cut_off(channel):
            self.message_user(request, slack_channels.APP_IS_OFF, messages.ERROR)
        elif failure := send(channel):
            self.message_user(request, failure.error, messages.ERROR)
        else:
            self.log_change(request, channel, "Sent a test message.")
            self.message_user(request, f"{channel.label} accepted the test message.")


class PersonalAdmin(RecipientAdmin[P], ReadOnlyAdmin[P]):
    """A recipient that is one person's."""

    fields = ["person", "address", *_HEALTH]
    list_display = ["address", *_HEALTH]
    list_filter = [("failing_since", admin.EmptyFieldListFilter)]
    list_select_related = ["person"]
    search_fields = ["person__username", "person__email", "person__name"]
    ordering = ["person__email"]
    actions = ["retry"]

    @admin.display(ordering="person__email")
    def address(self, recipient: P) -> str:
        return recipient.person.email


admin.site.register(Mailbox, PersonalAdmin)


@admin.register(SlackAccount)
class SlackAccountAdmin(PersonalAdmin[SlackAccount]):
    fields = ["person", "address", "link", "why_unreachable", *_HEALTH]
    list_display = ["address", "link", "why_unreachable", "waiting", "failing_since", "last_error"]
    list_filter = [(name, admin.EmptyFieldListFilter) for name in ("failing_since", "user_id")]
    search_fields = [*PersonalAdmin.search_fields, "user_id"]

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        """Without any, the admin's index leaves it out."""
        is_in_use = settings.WAYPOST_SLACK_BOT_TOKEN or SlackAccount.objects.exists()
        return super().get_model_perms(request) if is_in_use else {}

    @admin.display(ordering="user_id")
    def link(self, account: SlackAccount) -> str:
        return f"Linked to {account.user_id}" if account.user_id else "Not linked"

    @admin.display(ordering="obstacle")
    def why_unreachable(self, account: SlackAccount) -> str:
        return _obstacle(account) or self.get_empty_value_display()


def slack_link_of(person: Person) -> str:
    """In words, for the person's page."""
    account = SlackAccount.objects.filter(person=person).first() or SlackAccount()
    if account.user_id:
        return f"Linked to {account.user_id}. {_obstacle(account)}".rstrip()
    if not person.is_active:
        return "Not linked."
    next_step = "The Slack account with their email will be, at their next notice or click."
    return f"Not linked. {_obstacle(account) or next_step}"


def _obstacle(account: SlackAccount) -> str:
    if not (account.obstacle and account.checked_at):
        return account.obstacle or ""
    return f"{account.obstacle} Last checked {local(account.checked_at)}."
