"""The approval routes. Each reads the request, calls the lifecycle, and shows the result."""

from collections.abc import Sequence
from functools import partial
from http import HTTPStatus
from uuid import UUID

from django.db.models import QuerySet
from rest_framework.request import Request
from rest_framework.response import Response

from approvals import clock
from approvals.access import claims, hand_overs, visibility
from approvals.access.shortlists import Shortlists
from approvals.access.tokens import Caller
from approvals.api import paging, preferences, schema
from approvals.api.base import Route
from approvals.api.bodies import ApprovalBody, MinimalBody, show_approval, show_event, show_minimal
from approvals.api.queries import ListQuery, PageQuery, ReadQuery
from approvals.lifecycle import (
    cancelling,
    commenting,
    reassigning,
    registration,
    spot_checks,
    uses,
    voting,
    watching,
)
from approvals.models import Approval, Person, Service
from approvals.snapshots import snapshot
from approvals.work import long_polls

_SHOWN = ("service", "delivery", "assignee", "spot_check", "use")


def _show(approval: Approval, to: Caller) -> ApprovalBody:
    one, now = [approval], clock.now()
    return show_approval(approval, hand_overs.holding(one, now), claims.live(one, now), to)


class ApprovalRoute(Route):
    def readable(self) -> QuerySet[Approval]:
        return visibility.readable_by(self.caller).select_related(*_SHOWN)

    def find(self, id: UUID) -> Approval:
        return visibility.find(self.readable(), id)

    def show(self, approval: Approval) -> ApprovalBody:
        """Votes that are read later than their approval could contradict it."""
        if approval.knows_its_votes:
            return _show(approval, self.caller)
        with snapshot():
            return _show(Approval.objects.select_related(*_SHOWN).get(pk=approval.pk), self.caller)

    def show_as_preferred(
        self, approval: Approval, warnings: Sequence[str] = ()
    ) -> ApprovalBody | MinimalBody:
        """`warnings` are about this request, and follow the approval's own."""
        is_minimal = preferences.wants_minimal_answer(self.request)
        body = show_minimal(approval) if is_minimal else self.show(approval)
        body["warnings"] = [*body["warnings"], *warnings]
        return body

    def service_of(self, id: UUID) -> Service:
        """The calling service. A person learns of the approval only if they can read it."""
        if not isinstance(self.caller, Service):
            self.find(id)
        return self.service

    def person_of(self, id: UUID) -> Person:
        if isinstance(self.caller, Service):
            self.find(id)
        return self.person


class Approvals(ApprovalRoute):
    @schema.LIST
    def get(self, request: Request) -> Response:
        query = ListQuery.read(request.GET)
        rows = Approval.objects.select_related(*_SHOWN).prefetch_related("votes")
        with snapshot():
            ids = self.first_ids(query.limit + 1, query)
            listed = Approval.objects.filter(pk__in=ids).only("status", "assignee", "claim_for")
            now = clock.now()
            held, live = hand_overs.holding(listed, now), claims.live(listed, now)
            show = partial(map, partial(show_approval, held=held, claims=live, to=self.caller))
            return paging.page(request, query, ids, rows, paging.approval_size(), show)

    def first_ids(self, count: int, query: ListQuery) -> list[UUID]:
        in_span = Approval.objects.filter(query.span)
        everyones = paging.newest_first(
            in_span, query.cursor, lambda: visibility.readable_by(self.caller)
        )
        wanted = everyones.filter(query.filters)
        if isinstance(self.caller, Service) and (query.rule or query.edited) and not query.key:
            # Those have indexes of their own, which are shorter than the service's.
            wanted = wanted.alias(of=visibility.WithoutIndex("service")).filter(of=self.caller.pk)
        elif isinstance(self.caller, Service):
            wanted = wanted.filter(service=self.caller)
        elif not self.caller.role:
            reach = visibility.Reach.of(self.caller, clock.now())
            theirs = wanted.filter(reach.may_read())
            return Shortlists(reach).first(count, theirs, _ids, among=everyones, with_owned=True)
        return list(_ids(wanted)[:count])

    @schema.REGISTER
    def post(self, request: Request) -> Response:
        approval, is_new = registration.register(self.service, self.read_keyed_body())
        return Response(
            self.show_as_preferred(approval),
            status=HTTPStatus.CREATED if is_new else HTTPStatus.OK,
            headers={"Location": f"{request.path_info}/{approval.id.hex}"},
        )


def _ids(approvals: QuerySet[Approval]) -> QuerySet[Approval, UUID]:
    return approvals.values_list("pk", flat=True)


class OneApproval(ApprovalRoute):
    @schema.READ
    def get(self, request: Request, id: UUID) -> Response:
        wait = ReadQuery.read(request.GET).wait
        approval = self.find(id)
        if wait and approval.is_pending:
            if long_polls.hold(request, watching.endings, id, wait):
                return Response(status=HTTPStatus.NO_CONTENT)
            approval = self.find(id)
        return Response(self.show(approval))


class Events(ApprovalRoute):
    @schema.EVENTS
    def get(self, request: Request, id: UUID) -> Response:
        query = PageQuery.read(request.GET)
        with snapshot():
            approval = visibility.find(visibility.readable_by(self.caller).only("pk"), id)
            events = visibility.events_for(self.caller, approval)
            following = paging.oldest_first(events, query.cursor)
            ids = list(following.values_list("pk", flat=True)[: query.limit + 1])
            show = partial(map, show_event)
            return paging.page(request, query, ids, events, paging.event_size(), show)


class Votes(ApprovalRoute):
    @schema.VOTE
    def post(self, request: Request, id: UUID) -> Response:
        return Response(self.show(voting.vote(self.person_of(id), id, self.read_body())))


class Comments(ApprovalRoute):
    @schema.COMMENT
    def post(self, request: Request, id: UUID) -> Response:
        return Response(self.show(commenting.comment(self.person_of(id), id, self.read_body())))


class Checks(ApprovalRoute):
    @schema.CHECK
    def post(self, request: Request, id: UUID) -> Response:
        return Response(self.show(spot_checks.answer(self.person_of(id), id, self.read_body())))


class Reassign(ApprovalRoute):
    @schema.REASSIGN
    def post(self, request: Request, id: UUID) -> Response:
        approval = reassigning.reassign(self.person_of(id), id, self.read_body())
        return Response(self.show(approval))


class Cancel(ApprovalRoute):
    @schema.CANCEL
    def post(self, request: Request, id: UUID) -> Response:
        service = self.service_of(id)
        withdrawal, warnings = self.salvage_body(cancelling.Withdrawal)
        approval = cancelling.cancel(service, id, withdrawal.comment)
        return Response(self.show_as_preferred(approval, warnings))


class Redeem(ApprovalRoute):
    @schema.REDEEM
    def post(self, request: Request, id: UUID) -> Response:
        approval = uses.redeem(self.service_of(id), id, self.read_body())
        return Response(self.show_as_preferred(approval))


class Ack(ApprovalRoute):
    @schema.ACK
    def post(self, request: Request, id: UUID) -> Response:
        service = self.service_of(id)
        report, unusable = self.salvage_body(uses.Report)
        approval, unkept = uses.acknowledge(service, id, report)
        return Response(self.show_as_preferred(approval, unusable + unkept))
