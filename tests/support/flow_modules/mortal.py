"""The order and support examples, in processes that SIGKILL themselves at every commit boundary.

A boundary is one side of a commit that changes a run or an approval, at one point of the run's
progress. A process dies the first time that any process reaches each. Run as a script, this is a
server that is forked anew after each death, which saves importing everything again.
"""

import hashlib
import os
import re
import signal
import sys
from pathlib import Path

from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from examples.order import order  # noqa: F401
from examples.support import support  # noqa: F401

_WRITE = re.compile(
    r"WITH ours AS |(WITH \w+ AS \()?(INSERT INTO|UPDATE) "
    r'(?!"?(approvals_heartbeat|approvals_uptime|runs_flowversion))'
)
_real_commit = BaseDatabaseWrapper.commit


def _note_writes(execute, sql, params, many, context):
    if _WRITE.match(sql) and context["connection"].in_atomic_block:
        vars(context["connection"]).setdefault("writes", []).append(sql[:60])
    return execute(sql, params, many, context)


def _die_if_new(boundary):
    try:
        (Path("boundaries") / hashlib.sha256(repr(boundary).encode()).hexdigest()).touch(
            exist_ok=False
        )
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


def _commit(connection):
    if not (writes := vars(connection).pop("writes", None)):
        return _real_commit(connection)
    from runs.models import SessionEvent, StoredCheckpoint, ToolResult

    steps = list(StoredCheckpoint.objects.order_by("id").values_list("path", "status"))
    # A takeover sends a decision again, and only the first of those is progress.
    answers = SessionEvent.objects.filter(body__contains='"author": "user"').count()
    counts = [SessionEvent.objects.count() - answers, min(answers, 3), ToolResult.objects.count()]
    _die_if_new(("before", writes, steps, counts))
    _real_commit(connection)
    for path, status in steps:
        if status == "succeeded":
            print(f"Checkpointed: {path}", flush=True)
    _die_if_new(("after", writes, steps, counts))


def _watch(connection, **_):
    if _note_writes not in connection.execute_wrappers:
        connection.execute_wrappers.append(_note_writes)


def _serve_for_ever():
    from waypost import serving

    serving.prepare("127.0.0.1", None)
    import runs.agents.running  # noqa: F401
    import waypost.urls  # noqa: F401

    connections.close_all()
    while True:
        if (child := os.fork()) == 0:
            serving.run("127.0.0.1")
            sys.exit()
        os.waitpid(child, 0)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "waypost.settings"
    _serve_for_ever()
else:
    from runs.engine import plain_turns, queues

    # One agent step has more boundaries than a real step is allowed crashes.
    queues.CRASH_BUDGET = 1000
    # Its one statement would commit by itself, with no moment at which to die before that.
    plain_turns.store = transaction.atomic(plain_turns.store)
    BaseDatabaseWrapper.commit = _commit
    connection_created.connect(_watch)
