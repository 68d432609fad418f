"""Wake-ups sent to a Redis of the test's own, which no worker reads."""

import subprocess
from contextlib import ExitStack, suppress

import pytest
import redis
from celery.beat import Scheduler
from kombu import Consumer, Queue
from kombu.common import ignore_errors
from kombu.exceptions import OperationalError

from tests.support.certificates import self_signed
from tests.support.installation import free_port
from tests.support.waiting import until
from waypost import environment
from waypost.drivers.broker import LOOK_EVERY, MOST_WAITING, WAKE_TASK, Broker

# That pass is the one that has Redis.
pytestmark = pytest.mark.postgres


class Redis:
    """With TLS on one port, and without on another."""

    def __init__(self, folder, cleanup):
        self.certificate = self_signed(folder)
        self.port, self.tls_port = free_port(), free_port()
        options = {
            "bind": "127.0.0.1",
            "port": self.port,
            "dir": folder,
            "save": "",
            "tls-port": self.tls_port,
            "tls-cert-file": self.certificate.file,
            "tls-key-file": self.certificate.key,
            "tls-auth-clients": "no",
        }
        words = [word for name, value in options.items() for word in (f"--{name}", str(value))]
        self.process = process = subprocess.Popen(
            ["redis-server", *words], stdout=subprocess.DEVNULL
        )
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        self.client = cleanup.enter_context(redis.Redis("127.0.0.1", self.port))
        until(self._answers)

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


@pytest.fixture
def server(tmp_path):
    with ExitStack() as cleanup:
        yield Redis(tmp_path, cleanup)


@pytest.fixture
def broker_at(monkeypatch):
    def connect(url):
        # Celery reads this variable by itself, and must not prefer it.
        monkeypatch.setenv("CELERY_BROKER_URL", url)
        broker = Broker(environment.broker(url))
        broker.conf.broker_connection_timeout = 0.5
        return brokers.enter_context(broker)

    with ExitStack() as brokers:
        yield connect


def as_beat_does(broker):
    @broker.task(name=WAKE_TASK, shared=False)
    def wake(queue):
        raise AssertionError("No worker runs here.")

    scheduler = Scheduler(broker, lazy=True)
    sweep = scheduler.Entry("sweep", WAKE_TASK, schedule=1, options={"queue": "mail"}, app=broker)
    sweep.args = ["mail"]
    return lambda: scheduler.apply_async(sweep, scheduler.producer, advance=False)


def as_a_server_does(broker):
    return lambda: broker.wake("mail")


@pytest.mark.parametrize("sender", [as_beat_does, as_a_server_does])
def test_a_queue_that_nobody_serves_stays_short_and_never_empty(server, broker_at, sender):
    broker = broker_at(f"redis://127.0.0.1:{server.port}/0")
    broker.wake("timers")
    send, lengths = sender(broker), []

    for _ in range(3 * MOST_WAITING):
        send()
        lengths.append(server.client.llen("mail"))

    assert 1 <= min(lengths) <= max(lengths) <= MOST_WAITING + LOOK_EVERY
    assert server.client.llen("timers") == 1


def test_a_backlog_goes_with_a_senders_first_message(server, broker_at):
    server.client.lpush("mail", *["an old wake-up"] * 5000)

    broker_at(f"redis://127.0.0.1:{server.port}/0").wake("mail")

    assert server.client.llen("mail") == 1


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1:{port}/0?ssl_ca_certs={file}", "localhost:{port}?ssl_cert_reqs=CERT_None"],
)
def test_tls_works_with_a_trusted_certificate_or_with_the_check_turned_off(
    server, broker_at, address
):
    address = address.format(port=server.tls_port, file=server.certificate.file)

    broker_at(f"rediss://{address}").wake("mail")

    assert server.client.llen("mail") == 1


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1:{port}/0", "localhost:{port}/0?ssl_ca_certs={file}"],
    ids=["an unknown authority", "another host's name"],
)
def test_a_certificate_that_is_not_trusted_is_refused_with_the_fix(server, broker_at, address):
    address = address.format(port=server.tls_port, file=server.certificate.file)

    with pytest.raises(OperationalError, match=r"not trusted.*ssl_ca_certs"):
        broker_at(f"rediss://{address}").wake("mail")

    assert server.client.llen("mail") == 0


def test_a_mistyped_demand_for_a_certificate_is_refused():
    with pytest.raises(ValueError, match="required, optional or none"):
        environment.broker("rediss://127.0.0.1/0?ssl_cert_reqs=yes")


def test_a_worker_that_holds_a_message_can_let_go_of_a_redis_that_has_died(server, broker_at):
    broker = broker_at(f"redis://127.0.0.1:{server.port}")
    broker.wake("timers")
    connection = broker.connection_for_read()
    for queue, channel in {
        "timers": connection.default_channel,
        "mail": connection.channel(),
    }.items():
        Consumer(channel, [Queue(queue)], on_message=lambda _: None).consume()
    connection.drain_events(timeout=60)
    with pytest.raises(TimeoutError):
        connection.drain_events(timeout=0.01)
    server.process.kill()
    server.process.wait()

    # As Celery does before it connects again. Any other error here ends the worker.
    with suppress(Exception):
        connection.collect()
    ignore_errors(connection, connection.close)

    assert not connection.connected
