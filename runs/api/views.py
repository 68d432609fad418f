"""The run routes and the step endpoint. Each reads the request, calls the engine, and answers."""

from http import HTTPStatus
from uuid import UUID

from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.http import FileResponse
from rest_framework.request import Request
from rest_framework.response import Response

from approvals import sql
from approvals.api import paging
from approvals.api.base import Route
from approvals.api.queries import ReadQuery
from approvals.models import Service
from approvals.problems import NotFound
from approvals.snapshots import snapshot
from approvals.telemetry.subjects import turns_out_to_be
from approvals.work import long_polls
from runs.api import lists, schema
from runs.api.bodies import show_answer, show_run, show_runs
from runs.contexts import artifact_path
from runs.engine import endpoints, reports, starting, steering, turns
from runs.models import FlowVersion, Run

# The longest that a workflow's HTTP call can last.
_LONGEST_SECONDS = 1800

_WITH_FLOW = sql.Select(
    [sql.Instance(Run), sql.Instance(FlowVersion, defer=["outline"]), sql.Instance(Service)],
    """
    FROM runs_run
    JOIN runs_flowversion ON runs_flowversion.id = flow_id
    JOIN approvals_service ON approvals_service.id = service_id
    WHERE runs_run.id = $1
    """,
)


class RunRoute(Route):
    def find(self, id: UUID) -> Run:
        found = _WITH_FLOW.rows(id)
        if not found or not self.may_see(found[0][0]):
            raise NotFound(f"There is no run {id.hex} that you may see.")
        run: Run = found[0][0]
        run.flow, run.service = found[0][1:]
        turns_out_to_be(reports.subject_of(run))
        return run

    def may_see(self, run: Run) -> bool:
        if isinstance(self.caller, Service):
            return run.service_id == self.caller.pk
        return bool(self.caller.role)

    def readable(self) -> QuerySet[Run]:
        """`may_see` for a list."""
        if isinstance(self.caller, Service):
            return Run.objects.filter(service=self.caller)
        return Run.objects.all() if self.caller.role else Run.objects.none()

    def owner_of(self, id: UUID) -> Service:
        self.find(id)
        return self.service


class Runs(RunRoute):
    @schema.LIST
    def get(self, request: Request) -> Response:
        query = lists.RunQuery.read(request.GET)
        rows = Run.objects.select_related("flow", "service").defer("call", "flow__outline")
        with snapshot():
            wanted = paging.newest_first(query.narrow(self.readable()), query.cursor, self.readable)
            ids = list(wanted.values_list("pk", flat=True)[: query.limit + 1])
            return paging.page(request, query, ids, rows, lists.run_size(), show_runs)

    @schema.START
    def post(self, request: Request) -> Response:
        if (started := long_polls.held_for(request)) is None:
            # Without `wait` the query is ignored, as it was before this route had one.
            wait = ReadQuery.read(request.GET).wait if "wait" in request.GET else 0
            run, is_new = starting.start(self.service, self.read_keyed_body())
            started = run.id, is_new
            may_wait = wait and not run.ended_at
            if may_wait and long_polls.hold(request, turns.endings, run.id, wait, note=started):
                return Response(status=HTTPStatus.NO_CONTENT)
        id, is_new = started
        return Response(
            show_run(self.find(id)),
            status=HTTPStatus.CREATED if is_new else HTTPStatus.OK,
            headers={"Location": f"{request.path_info}/{id.hex}"},
        )


class OneRun(RunRoute):
    @schema.READ
    def get(self, request: Request, id: UUID) -> Response:
        wait = ReadQuery.read(request.GET).wait
        run = self.find(id)
        if wait and not run.ended_at:
            if long_polls.hold(request, turns.endings, id, wait):
                return Response(status=HTTPStatus.NO_CONTENT)
            run = self.find(id)
        return Response(show_run(run))


class Cancel(RunRoute):
    @schema.CANCEL
    def post(self, request: Request, id: UUID) -> Response:
        steering.cancel(id, self.owner_of(id).name)
        return Response(show_run(self.find(id)))


class Signals(RunRoute):
    @schema.SIGNAL
    def post(self, request: Request, id: UUID, name: str) -> Response:
        self.owner_of(id)
        steering.signal(id, name, self.read_keyed_body())
        return Response(show_run(self.find(id)))


class Artifacts(RunRoute):
    @schema.ARTIFACT
    def get(self, request: Request, id: UUID, artifact: str) -> FileResponse:
        try:
            file = default_storage.open(artifact_path(self.find(id).id.hex, artifact))
        except FileNotFoundError:
            raise NotFound("This run has no such artifact.") from None
        return FileResponse(file, as_attachment=True, content_type="application/octet-stream")


class StepEndpoint(Route):
    def perform_authentication(self, request: Request) -> None:
        # A call that was let in gets its answer, even if its ID token has expired while it waited.
        if long_polls.held_for(request) is None:
            super().perform_authentication(request)

    @schema.STEP
    def post(self, request: Request, endpoint: str) -> Response:
        run_id, replayed = long_polls.held_for(request), False
        if run_id is None:
            admission = endpoints.admit(self.service, endpoint, self.read_body())
            run_id, replayed = admission.run_id, not admission.is_running_it
            if not replayed and long_polls.hold(request, turns.pauses, run_id, _LONGEST_SECONDS):
                return Response(status=HTTPStatus.NO_CONTENT)
        run = Run.objects.defer("input").get(pk=run_id)
        turns_out_to_be(reports.subject_of(run))
        return Response(show_answer(run, replayed=replayed))
