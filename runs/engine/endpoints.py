"""The step endpoint: a one-step run that its caller waits for, and may ask for again."""

from dataclasses import dataclass
from typing import Annotated, Any
from uuid import UUID

from django.db import transaction

from approvals import jsontext
from approvals.access import grants, limits
from approvals.documents import Document, NotBlank
from approvals.models import GrantKind, Service
from approvals.models.pruned import refuse_pruned_key
from approvals.problems import Busy, Invalid, KeyReused, NotFound, Problem, quoted, suggestion
from approvals.subjects import Subjects, each_once
from approvals.telemetry.subjects import turns_out_to_be
from runs.definition.flows import Endpoint
from runs.engine import catalog, follow_ups, reports, starting
from runs.engine.turns import taking_turn
from runs.models import EndpointTally, Run
from runs.models.runs import execution_name
from runs.planner import events
from runs.planner.checkpoints import RunStatus


class StepInProgress(Problem):
    status, code, retry_after = 409, "step_in_progress", 2


class StepFailed(Problem):
    status, code = 500, "step_failed"


class ModelUnavailable(Problem):
    status, code, retry_after = 503, "model_unavailable", 2


class StepCall(Document):
    executionId: Annotated[str, NotBlank]
    step: Annotated[str, NotBlank]
    """With `executionId`, names this call. Sending them again never runs a finished step again."""
    input: Any
    """The agent's message. What is not a string reaches it as JSON."""
    callbackUrl: str | None = None
    """Makes the text the draft of an approval, whose decision is sent here."""
    awaitTimeout: Any = None
    approval: dict[str, Any] | None = None
    """Fields of that approval's registration."""
    subjects: Subjects = ()
    """Whom its content is about. Its approval is erased with it."""


@dataclass(frozen=True)
class Admission:
    run_id: UUID
    # This call set the agent going, so it is the one to wait for it.
    is_running_it: bool


def admit(service: Service, name: str, body: Any) -> Admission:
    version_id, endpoint = _find(service, name)
    call = StepCall.parse(body)
    execution = execution_name(call.executionId)
    turns_out_to_be(reports.subject_of_execution(service.pk, execution))
    key = jsontext.digest([call.executionId, call.step])
    earlier = service.runs.filter(endpoint=endpoint.name, key=key).defer("input")
    if (busy := limits.refusal(service)) and not earlier.exists():
        refuse_pruned_key(service, Run(endpoint=endpoint.name).keys, key)
        raise busy
    digest = _digest(call)
    with transaction.atomic():
        tally, _ = EndpointTally.objects.select_for_update().get_or_create(endpoint=endpoint.name)
        if run := earlier.first():
            run.refuse_if_erased()
        is_running_it = run is None or run.status == RunStatus.WAITING
        if run is None:
            run = Run(service=service, flow_id=version_id, endpoint=endpoint.name, key=key)
            run.request_digest, run.input = digest, call.input
            run.execution = execution
            run.call = _describe(service, endpoint, call)
            run.subjects = _subjects_of(call, run.call) or None
            _require_room(version_id, endpoint)
            starting.begin(run)
            tally.first_calls += 1
        elif run.request_digest != digest:
            detail = "This executionId and step were first sent with a different body."
            raise KeyReused.at("/step", f"{detail} Give each call of an execution its own step.")
        elif is_running_it:
            _require_room(version_id, endpoint)
            with taking_turn(run.id) as turn:
                events.called_again(turn, turn.ledger.get(Endpoint.STEP))
            tally.retries += 1
        elif run.ended_at:
            tally.replays += 1
        else:
            tally.conflicts += 1
        tally.save()
    turns_out_to_be(reports.subject_of(run))
    if not (is_running_it or run.ended_at):
        raise _in_progress()
    return Admission(run.id, is_running_it)


def text_of(run: Run) -> str:
    """What the agent answered, or else the refusal that the run's state comes to."""
    run.refuse_if_erased()
    step = run.checkpoints.get(path=Endpoint.STEP)
    if run.status == RunStatus.COMPLETED:
        return follow_ups.text_of(step.result)
    if run.ended_at:
        raise StepFailed(str(run.error))
    if run.status == RunStatus.WAITING:
        raise ModelUnavailable(f"{step.error} Send the same call again, and it will continue.")
    raise _in_progress()


def _digest(call: StepCall) -> str:
    """Without subjects, it is what earlier releases stored."""
    fields = dict(call)
    if not call.subjects:
        del fields["subjects"]
    return jsontext.digest(fields)


def _subjects_of(call: StepCall, described: dict[str, Any]) -> list[str]:
    """Those of its approval too, because the call may fail before it has one."""
    asked = described.get("registration", {}).get("subjects") or ()
    return list(each_once((*call.subjects, *map(str.strip, asked))))


def _in_progress() -> StepInProgress:
    return StepInProgress("This step is still running. Send the same call again for its result.")


def _find(service: Service, typed: str) -> tuple[int, Endpoint]:
    endpoints, name = catalog.newest(Endpoint), typed.lower()
    if name not in endpoints:
        usable = [each for each in service.granted(GrantKind.ENDPOINT) if each in endpoints]
        hint = suggestion(name, usable) if usable else "WAYPOST_FLOWS names the modules to load."
        raise NotFound(f"There is no endpoint {quoted(typed)}. {hint}")
    grants.require(service, GrantKind.ENDPOINT, name, "")
    endpoint = endpoints[name].flow
    assert isinstance(endpoint, Endpoint)
    return endpoints[name].id, endpoint


def _describe(service: Service, endpoint: Endpoint, call: StepCall) -> dict[str, Any]:
    described = {"executionId": call.executionId, "step": call.step}
    if call.callbackUrl is not None:
        return described | follow_ups.prepare(service, endpoint, dict(call))
    if call.approval is not None or call.awaitTimeout is not None:
        raise Invalid.at("/callbackUrl", "Required with `approval` or `awaitTimeout`.")
    return described


def _require_room(version_id: int, endpoint: Endpoint) -> None:
    running = Run.objects.filter(flow_id=version_id, status=RunStatus.RUNNING)
    if running.count() >= endpoint.concurrency:
        detail = f"This endpoint is running its limit of {endpoint.concurrency} calls at once."
        raise Busy(detail, limit="concurrency", retry_after=2)
