"""How steps and tools, in the processes that run them, tell the witness that they were called."""

import json
import os
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection
from typing import Any

from chaos.waiting import LONGEST_WAIT

STEPS_PATH, TOOLS_PATH = "/steps", "/tools"


def report(path: str, call: Mapping[str, Any]) -> None:
    """It returns when the witness has answered, which may be after a fault."""
    with closing(HTTPConnection(os.environ["CHAOS_WITNESS"], timeout=LONGEST_WAIT)) as witness:
        witness.request("POST", path, json.dumps(call))
        witness.getresponse().read()
