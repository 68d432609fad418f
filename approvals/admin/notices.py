"""A group's chat channels, and how mail to each person is going."""

from typing import Any, TypeVar

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from approvals import audit, clock
from approvals.admin.base import ReadOnlyAdmin, RecordAdmin, signed_in
from approvals.admin.editing import EditableAdmin, RecordForm
from approvals.admin.prompts import mend_with_a_reason, only_one
from approvals.audit import Entry
from approvals.models import Channel, EventType, Mailbox, NoticeStatus
from approvals.notices import chat, chat_services, failures

R = TypeVar("R", Channel, Mailbox)

_HEALTH = ["last_sent_at", "waiting", "given_up", "failing_since", "last_error"]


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
        if self.instance.pk:
            address = self.fields["address"]
            address.required, address.label = False, "New webhook URL"
            address.help_text = "Leave it empty to keep the present one."

    def stored_state(self) -> list[Any]:
        return [*super().stored_state(), self.instance.label]

    def clean_address(self) -> str:
        if url := str(self.cleaned_data["address"]):
            try:
                self.cleaned_data["label"] = chat_services.label(url)
            except ValueError as error:
                raise forms.ValidationError(str(error)) from None
        return url

    def clean(self) -> dict[str, Any] | None:
        url, group = self.cleaned_data.get("address"), self.cleaned_data.get("group")
        others = Channel.objects.exclude(pk=self.instance.pk)
        if url and others.filter(url=url, group=group or self.instance.group_id).exists():
            self.add_error("address", "This group already has a channel with this URL.")
        return super().clean()

    def describe_change(self, name: str) -> str:
        if name == "address":
            return f"Webhook URL (to {self.cleaned_data['label']})"
        if name == "group":
            return f"Group ({self.cleaned_data['group']})"
        return super().describe_change(name)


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

    def save_model(self, request: HttpRequest, obj: Channel, form: Any, change: bool) -> None:
        before = _settings_of(obj) | form.initial
        if url := form.cleaned_data["address"]:
            obj.url, obj.label = url, form.cleaned_data["label"]
        super().save_model(request, obj, form, change)
        if change and url:
            obj.save(update_fields=["url", "label"])
            # What failed at the old address goes to the new one at once.
            failures.retry(obj)
        said: dict[str, Any] = {"group": obj.group.name, "channel": obj.label}
        if change:
            said["changes"] = audit.differences(before, _settings_of(obj))
            said["has_new_url"] = bool(url)
        if form.has_changed():
            type = EventType.CHANNEL_CHANGED if change else EventType.CHANNEL_ADDED
            audit.record(Entry(type, signed_in(request).actor, clock.now(), said))

    @admin.action(description="Send a test message", permissions=["change"])
    def send_test(self, request: HttpRequest, selected: QuerySet[Channel]) -> None:
        if not (channel := only_one(self, request, selected)):
            return
        if failure := chat.send_test(channel):
            self.message_user(request, failure.error, messages.ERROR)
        else:
            self.log_change(request, channel, "Sent a test message.")
            self.message_user(request, f"{channel.label} accepted the test message.")


@admin.register(Mailbox)
class MailboxAdmin(RecipientAdmin[Mailbox], ReadOnlyAdmin[Mailbox]):
    fields = ["person", "address", *_HEALTH]
    list_display = ["address", *_HEALTH]
    list_filter = [("failing_since", admin.EmptyFieldListFilter)]
    list_select_related = ["person"]
    search_fields = ["person__username", "person__email", "person__name"]
    ordering = ["person__email"]
    actions = ["retry"]

    @admin.display(ordering="person__email")
    def address(self, mailbox: Mailbox) -> str:
        return mailbox.person.email
