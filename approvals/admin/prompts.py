"""The pages that an action answers with: a question before it, or secrets after it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse

from approvals.admin.base import M, RecordAdmin, signed_in
from approvals.admin.reasons import ReasonForm
from approvals.models import Person
from approvals.problems import NotEligible, Problem

_MOST_REFUSALS = 10


def only_one(admin: RecordAdmin[M], request: HttpRequest, selected: QuerySet[M]) -> M | None:
    if len(records := list(selected[:2])) == 1:
        return records[0]
    admin.message_user(request, f"Select one {admin.opts.verbose_name} for this.", messages.ERROR)
    return None


def ask(
    admin: RecordAdmin[Any],
    request: HttpRequest,
    records: Iterable[Model],
    *,
    action: str,
    question: str,
    consequences: list[str],
    answer: str = "yes",
    form: ReasonForm | None = None,
) -> HttpResponse:
    """Agreeing runs `action` again, with `answer` as the form's `confirmed`."""
    named = [(record, admin.name_of(record)) for record in records]
    pages = f"admin:{admin.opts.app_label}_{admin.opts.model_name}"
    way_back = (
        reverse(f"{pages}_change", args=[named[0][0].pk])
        if len(named) == 1
        else reverse(f"{pages}_changelist")
    )
    return _page(
        admin,
        request,
        "confirm",
        title=question,
        notes=consequences,
        records=named,
        names=", ".join(name for _, name in named),
        action=action,
        answer=answer,
        form=form,
        way_back=way_back,
    )


def mend_with_a_reason(
    admin: RecordAdmin[M],
    request: HttpRequest,
    records: Iterable[M],
    mend: Callable[[Person, M, str], bool],
    *,
    question: str,
    consequence: str,
    logged_as: str,
) -> int | HttpResponse:
    """How many `mend` changed, or the page that asks why and then runs the action again."""
    form = ReasonForm(request.POST if "confirmed" in request.POST else None)
    if not form.is_valid():
        action, notes = request.POST["action"], [consequence]
        return ask(
            admin, request, records, action=action, question=question, consequences=notes, form=form
        )
    mended, refusals = 0, []
    for record in records:
        try:
            with transaction.atomic():
                if mend(signed_in(request), record, form.cleaned_data["reason"]):
                    admin.log_change(request, record, logged_as)
                    mended += 1
        except NotEligible as refusal:
            raise PermissionDenied(refusal.detail) from None
        except Problem as refusal:
            refusals.append(f"Not done for {admin.name_of(record)}. {refusal.detail}")
    if unnamed := len(refusals[_MOST_REFUSALS:]):
        refusals[_MOST_REFUSALS:] = [f"Not done for {unnamed:,} more."]
    for reason in refusals:
        admin.message_user(request, reason, messages.WARNING)
    return mended


def show_once(
    admin: RecordAdmin[Any],
    request: HttpRequest,
    record: Model,
    *,
    title: str,
    secrets: Mapping[str, str],
    note: str,
    command: str = "",
) -> HttpResponse:
    """The answer to the POST itself, because a message would keep the secrets in a cookie.

    The admin marks every page as never to be cached.
    """
    context = {"record": record, "secrets": secrets, "note": note, "command": command}
    return _page(admin, request, "secrets", title=title, **context)


def _page(admin: RecordAdmin[Any], request: HttpRequest, name: str, **context: Any) -> HttpResponse:
    context = {**admin.admin_site.each_context(request), "opts": admin.opts, **context}
    return TemplateResponse(request, f"admin/{name}.html", context)
