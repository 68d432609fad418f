"""The names with which flows are written. Importing them loads neither Django nor ADK."""

from runs.definition.compiling import FlowError
from runs.definition.context import Context
from runs.definition.flows import Endpoint, Flow
from runs.definition.steps import (
    Agent,
    Approval,
    Choice,
    Each,
    Fatal,
    Loop,
    Parallel,
    Retry,
    Signal,
    Sleep,
    Step,
)

__all__ = [
    "Agent",
    "Approval",
    "Choice",
    "Context",
    "Each",
    "Endpoint",
    "Fatal",
    "Flow",
    "FlowError",
    "Loop",
    "Parallel",
    "Retry",
    "Signal",
    "Sleep",
    "Step",
]
