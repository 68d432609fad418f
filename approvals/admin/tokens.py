"""Tokens: listed and revoked. None is issued here, since a person's token can vote as them."""

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize

from approvals.access import tokens
from approvals.admin import prompts
from approvals.admin.base import ReadOnlyAdmin, full_name, signed_in
from approvals.models import Token


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin[Token]):
    fields = ["held_by", "name", "ends_with", "created_at", "revoked_at"]
    list_display = ["__str__", "held_by", "works", "created_at", "revoked_at"]
    list_filter = [("revoked_at", admin.EmptyFieldListFilter), "service"]
    list_select_related = ["person", "service"]
    search_fields = ["person__username", "service__name", "ends_with"]
    search_help_text = "By holder, or by the token's last four characters."
    actions = ["revoke"]

    def has_revoke_permission(self, request: HttpRequest) -> bool:
        return signed_in(request).has_perm("approvals.change_token")

    def offers(self, action: str, record: Token) -> bool:
        return not record.revoked_at

    @admin.display(description="Holder")
    def held_by(self, token: Token) -> str:
        return full_name(token.person) if token.person else f"{token.service} (service)"

    def name_of(self, record: Token) -> str:
        name = f"“{record.name}”" if record.name else "The token"
        return f"{name} of {self.held_by(record)}, which ends in {record.ends_with}"

    @admin.display(boolean=True)
    def works(self, token: Token) -> bool:
        return token.holder.is_active and not token.revoked_at

    @admin.action(description="Revoke", permissions=["revoke"])
    @transaction.atomic
    def revoke(self, request: HttpRequest, selected: QuerySet[Token]) -> HttpResponse | None:
        live = list(selected.filter(revoked_at=None).select_related("person", "service"))
        if not live:
            self.message_user(request, "Nothing was left to revoke.", messages.WARNING)
            return None
        if "confirmed" not in request.POST:
            return prompts.ask(
                self,
                request,
                live,
                action="revoke",
                question=f"Revoke {pluralize(live, 'this token,these tokens')}?",
                consequences=["A revoked token stops working at once, and cannot be restored."],
            )
        for token in live:
            self.log_change(request, token, "Revoked.")
            self.log_beside(request, token.holder, f"Revoked token {token.pk}.")
        count = tokens.revoke(selected, by=signed_in(request).actor)
        self.message_user(request, f"Revoked {count} token{pluralize(count)}.")
        service, *others = {token.service_id for token in live}
        return (
            redirect("admin:approvals_service_change", service) if service and not others else None
        )
