"""The Celery app: `celery -A waypost worker` and `celery -A waypost beat`.

A message carries only the name of a queue, and its task only wakes that queue's drainer in the
worker's process. So a slow target never occupies a worker's slot while a deadline waits for one,
whatever the pool and concurrency, and a lost or repeated message does no harm.
"""

import gc
import logging
import os
import sys
from typing import Any

import billiard.pool
import django
from celery import signals
from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from kombu import Queue

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "waypost.settings")
try:
    if not apps.ready:
        django.setup()
    if not settings.CELERY_BROKER_URL:
        raise ImproperlyConfigured(
            "CELERY_BROKER_URL is not set. Without it, `waypost serve` does the work itself."
        )
except ImproperlyConfigured as error:
    sys.exit(f"waypost: {error}")

from approvals import clock
from approvals.audit.sealer import Sealing
from approvals.files.queues import Files, Previews
from approvals.lifecycle.timers import Timers
from approvals.slack.queues import SLACK_QUEUES
from approvals.work import heartbeats
from approvals.work.wakeups import hand_to, wake_through
from waypost import flow_modules
from waypost.drivers.broker import EXPIRES_SECONDS, WAKE_TASK, Broker
from waypost.drivers.drainers import QUEUES, Drainers
from waypost.drivers.scaled import Publisher
from waypost.operations.cancellations import Cancellations
from waypost.telemetry import tracing

_SWEEP_SECONDS = 1
_FIRST_QUEUE = next(iter(QUEUES))

app = Broker(settings.CELERY_BROKER_URL)
app.set_current()
app.conf.update(
    task_queues=[Queue(name, routing_key=name) for name in QUEUES],
    task_default_queue=_FIRST_QUEUE,
    # Each process has its own database connections, and does many things at once.
    worker_concurrency=2,
    # A new process is killed unless its parent hears from it in this time, which is four seconds
    # by default. A parent hears nothing while it waits for the broker.
    worker_proc_alive_timeout=600,
    # Sweeps have no history worth keeping in a file.
    beat_scheduler="celery.beat:Scheduler",
    beat_schedule={
        f"sweep {name}": {
            "task": WAKE_TASK,
            "args": [name],
            "schedule": _SWEEP_SECONDS,
            "options": {"queue": name, "expires": EXPIRES_SECONDS},
        }
        for name in QUEUES
    },
)
app.conf.beat_schedule["pulse"] = {
    "task": "waypost.pulse",
    "schedule": heartbeats.interval(),
    "options": {"queue": _FIRST_QUEUE, "expires": EXPIRES_SECONDS},
}

# They also sweep for themselves, slowly, which keeps work moving without the broker.
_drainers = Drainers(sweep_seconds=lambda _: 5)


@app.task(name=WAKE_TASK)
def wake(queue: str) -> None:
    _drainers.wake(queue)


@app.task(name="waypost.pulse")
def pulse() -> None:
    """Shows that beat is running, and that its messages get through the broker."""
    try:
        heartbeats.beat(heartbeats.BEAT, clock.now())
    finally:
        connection.close()


@signals.setup_logging.connect
def _keep_our_logging(loglevel: int, logfile: str | None, **_: Any) -> None:
    """While this signal has a receiver, Celery leaves the handlers alone."""
    logging.getLogger("celery").setLevel(loglevel)
    if logfile:
        logging.getLogger(__name__).warning("--logfile has no effect: the log goes to stderr.")


@signals.celeryd_after_setup.connect
def _prepare_worker(instance: Any, **_: Any) -> None:
    try:
        flow_modules.load()
    except ImproperlyConfigured as error:
        sys.exit(f"waypost: {error}")
    # As in the server: searching what has been loaded for garbage would pause every thread.
    gc.freeze()
    tracing.start()
    if "prefork" in instance.pool_cls.__module__:
        # Its processes take up work before the worker has reached the broker. If a step kills one
        # that early, Celery would exit, where later it replaces the process.
        instance.pool.did_start_ok = lambda: True
        # Before it exits, a process waits for the worker to read its tasks' results, which a worker
        # that is stopping may never do. Ours have none, so it waits one second instead of 30.
        billiard.pool.GUARANTEE_MESSAGE_CONSUMPTION_RETRY_LIMIT = 10
    else:
        _start_draining()


@signals.worker_process_init.connect
def _start_draining(**_: Any) -> None:
    ours, publisher = set(app.amqp.queues.consume_from), Publisher(app)
    if Timers.name in ours:
        # So that a worker whose `-Q` was written before these queues existed needs no change.
        ours |= {Cancellations.name, Previews.name, Files.name, Sealing.name}
        ours |= {kind.name for kind in SLACK_QUEUES} & QUEUES.keys()
    # A run's next step need not wait for a round trip through the broker.
    wake_through(lambda queue: (_drainers if queue in ours else publisher).wake(queue))
    hand_to(_drainers.running)
    for queue in ours:
        _drainers.wake(queue)


@signals.worker_process_shutdown.connect
@signals.worker_shutdown.connect
def _finish_work_in_progress(**_: Any) -> None:
    _drainers.stop()
    tracing.stop()
