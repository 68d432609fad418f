"""The OpenAPI description of the run routes and the step endpoint."""

from functools import partial

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema

from approvals.api.describing import operation, parameters, problems
from approvals.api.queries import ReadQuery
from runs.api.bodies import RunBody, RunPage, StepAnswer
from runs.api.lists import RunQuery
from runs.engine.endpoints import StepCall
from runs.engine.starting import RunRequest
from runs.engine.steering import SignalRequest

_operation = partial(operation, tag="runs", body=RunBody)

START = _operation(
    "start_run",
    "Start a run",
    "For a service. Safe to repeat: the same key with the same body gives the same run. "
    "A wait that runs out gives the run as it stands, so read its `status`.",
    request=RunRequest,
    answers={201: "A new run", 200: "A repeat"},
    refusals=[400, 413, 422, 429],
    parameters=parameters(ReadQuery),
)
LIST = _operation(
    "list_runs",
    "List runs",
    "Newest first. A service sees its own, and a person with a role sees all.",
    body=RunPage,
    answers={200: "One page"},
    refusals=[400],
    parameters=parameters(RunQuery),
)
READ = _operation(
    "read_run",
    "Read a run, or wait for it to end",
    "A wait that runs out gives the run as it stands, so read its `status`.",
    answers={200: "The run"},
    refusals=[400, 404],
    parameters=parameters(ReadQuery),
)
CANCEL = _operation(
    "cancel_run",
    "Cancel a run",
    "Its approvals are withdrawn and its steps compensated. It may have ended already.",
    answers={200: "The run"},
    refusals=[404],
)
SIGNAL = _operation(
    "signal_run",
    "Send a signal",
    "It is kept until the run's `Signal` step of that name reads it, once.",
    request=SignalRequest,
    answers={200: "The run"},
    refusals=[400, 404, 409, 413, 422],
)
ARTIFACT = extend_schema(
    operation_id="read_artifact",
    summary="Download an artifact",
    description="`artifact` is the `$artifact` of a reference in the run's state.",
    tags=["runs"],
    responses={(200, "application/octet-stream"): OpenApiTypes.BINARY, **problems([404])},
)
STEP = operation(
    "call_step",
    "Run an agent, safely retried",
    "Waits for the agent. Retry on 409, 429 and 503: a finished step never runs again.",
    tag="steps",
    request=StepCall,
    body=StepAnswer,
    answers={200: "The agent's text"},
    refusals=[400, 404, 409, 413, 422, 429, 500],
)
