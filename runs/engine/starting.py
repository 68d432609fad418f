"""Starting a run, once for each key."""

from typing import Annotated, Any

from django.db import IntegrityError, transaction
from pydantic import Field

from approvals import clock, jsontext, sql
from approvals.access import grants, limits
from approvals.documents import Document, Folded, NotBlank, Storable
from approvals.models import GrantKind, Service
from approvals.models.pruned import refuse_pruned_key
from approvals.problems import Invalid, KeyReused, Problem, quoted, suggestion
from approvals.subjects import Subjects, spelling_of
from runs.definition.flows import Flow
from runs.engine import catalog, reports
from runs.engine.turns import taking_turn
from runs.models import Run, RunSubject
from runs.planner import events

Key = Annotated[str, Field(max_length=500), Storable, NotBlank]


class RunRequest(Document):
    flow: Folded[Key]
    key: Key
    """Your name for this run. Sending it again returns the same run."""
    input: Any = None
    subjects: Subjects = ()
    """Whom its content is about, such as `customer:4711`, so that it can be found and erased."""


def start(service: Service, body: Any) -> tuple[Run, bool]:
    """The run for this body's key, and whether this call created it."""
    request = RunRequest.parse(body)
    try:
        if busy := limits.refusal(service):
            raise busy
        version_id = _newest_version(service, request.flow)
        fields = {"key": request.key, "request_digest": _digest(request), "input": request.input}
        subjects = list(request.subjects) or None
        return begin(Run(service=service, flow_id=version_id, subjects=subjects, **fields)), True
    except (Problem, IntegrityError):
        # A repeat outranks any refusal: its flow or its grant may have gone since.
        earlier = service.runs.filter(endpoint="", key=request.key).first()
        if earlier is None:
            refuse_pruned_key(service, Run().keys, request.key)
            raise
        earlier.refuse_if_erased()
        if earlier.request_digest != _digest(request):
            raise KeyReused.at(
                "/key",
                f"The key {quoted(earlier.key)} already names the run {earlier.id.hex}, which was "
                "started with a different body. Use a new key for a new run.",
            ) from None
        return earlier, False


def _digest(request: RunRequest) -> str:
    return jsontext.digest([request.flow, request.input, *request.subjects])


def _newest_version(service: Service, name: str) -> int:
    flows = catalog.newest(Flow)
    if name not in flows:
        usable = [each for each in service.granted(GrantKind.FLOW) if each in flows]
        hint = suggestion(name, usable) if usable else "WAYPOST_FLOWS names the modules to load."
        raise Invalid.at("/flow", f"There is no flow {quoted(name)}. {hint}")
    grants.require(service, GrantKind.FLOW, name, "/flow")
    return flows[name].id


@transaction.atomic
def begin(run: Run) -> Run:
    limits.admit(run.service)
    run.created_at = clock.now()
    links = (RunSubject(run_id=run.id, subject=spelling_of(each)) for each in run.subjects or ())
    sql.write(sql.Unique(run), *links)
    refuse_pruned_key(run.service, run.keys, run.key)
    reports.started(run)
    with taking_turn(run.id, carries_on=True, new=run) as turn:
        events.start(turn)
    vars(run).update(vars(turn.ledger.run))
    return run
