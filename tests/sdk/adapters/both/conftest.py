"""What the adapters for Pydantic AI and OpenAI Agents do alike, beyond the behaviours suite."""

import pytest

from tests.sdk.adapters.both.runs import REFUND, with_openai, with_pydantic


@pytest.fixture(params=[with_pydantic, with_openai])
def start(request, run_of):
    def start(gated, *script, free=(), timeout=None, **fields):
        return run_of(*request.param(script or [[REFUND]], gated, free, timeout), **fields)

    return start
