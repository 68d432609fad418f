"""Importing the modules that define flows, and checking all that can be checked before a run."""

import logging
import sys
import traceback
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from django.db.models import Exists, OuterRef

from approvals.lifecycle.registration import Registration
from runs.definition.compiling import FlowError
from runs.definition.fields import problems_of, problems_of_a_step
from runs.definition.flows import Endpoint, Flow
from runs.definition.steps import Agent, Approval
from runs.engine import catalog, follow_ups
from runs.models import FlowVersion, Run
from runs.planner.checkpoints import RunStatus

logger = logging.getLogger(__name__)

_OPEN = (RunStatus.RUNNING, RunStatus.WAITING, RunStatus.COMPENSATING)


def load(modules: Iterable[str]) -> None:
    flows = list(dict.fromkeys(flow for module in modules for flow in _flows_in(module)))
    for flow in flows:
        check(flow)
        for warning in flow.warnings:
            logger.warning("%s", warning)
    catalog.install(flows)
    _warn_of_stranded_runs()


def _flows_in(name: str) -> list[Flow]:
    # As `python -m` and `celery` do. The `waypost` script would otherwise not see the folder.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = import_module(name)
    except FlowError:
        raise
    except (Exception, SystemExit) as error:
        raise FlowError(f"{name} could not be imported. {_cause(error)}") from None
    flows = [value for value in vars(module).values() if isinstance(value, Flow)]
    if not flows:
        raise FlowError(f"{name} has no Flow or Endpoint at its top level.")
    return flows


def _cause(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    in_modules = [frame for frame in frames if frame.name == "<module>"]
    where = "".join(f" ({frame.filename}, line {frame.lineno})" for frame in in_modules[-1:])
    return f"{type(error).__name__}: {error}{where}"


def check(flow: Flow) -> None:
    for name, step in flow.steps.items():
        problems = []
        if isinstance(step, Agent):
            # Here, so that a server with no agents never pays for importing ADK.
            from runs.agents import shapes

            problems += shapes.problems(step.agent)
        if isinstance(step, Agent | Approval):
            problems += problems_of_a_step(step.fields, Registration)
        if problems:
            raise FlowError(f"{flow.label}, step {name!r}: {' '.join(problems)}")
    if isinstance(flow, Endpoint):
        problems = problems_of(flow.fields, Registration) or follow_ups.problems_of_defaults(flow)
        if problems:
            raise FlowError(f"{flow.label}: {' '.join(problems)}")


def _warn_of_stranded_runs() -> None:
    open_runs = Run.objects.filter(flow=OuterRef("pk"), status__in=_OPEN)
    for version in FlowVersion.objects.exclude(pk__in=catalog.ids()).filter(Exists(open_runs)):
        logger.warning(
            "%s has runs that have not ended, and this process lacks it. They can go on only in "
            "one that has it, so keep its definition until they end.",
            version,
        )
