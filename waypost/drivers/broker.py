"""The Celery app, as far as a sender needs it. `waypost.celery` adds the tasks and the schedule."""

from collections import Counter
from typing import Any

from celery import Celery
from kombu.exceptions import OperationalError
from kombu.transport import redis

WAKE_TASK = "waypost.wake"
EXPIRES_SECONDS = 10
MOST_WAITING = 100
# Each sender looks at a queue's length with its first message, and then once in this many.
LOOK_EVERY = 20

_UNTRUSTED = (
    "Redis's certificate is not trusted. Use the host name that it was issued for, and if a "
    "private authority signed it, add ?ssl_ca_certs=/path/to/ca.pem to CELERY_BROKER_URL."
)

# A wake-up that a worker held is not worth putting back. If Redis has died, trying to would fail
# with an error that Celery takes for fatal, and the worker would exit.
redis.Channel.do_restore = False


class Broker(Celery):
    """Celery drops an expired message only on receiving it, so an unserved queue would fill Redis.

    Senders therefore empty a long queue. Its messages all say the same, and the next one says it
    again.
    """

    def __init__(self, url: str) -> None:
        super().__init__("waypost", set_as_current=False)
        self._sent: Counter[str] = Counter()
        self.conf.update(
            # Not `broker_url`, which yields to the variable as it was typed.
            broker_read_url=url,
            broker_write_url=url,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 10},
            task_ignore_result=True,
            task_publish_retry=False,
        )

    def wake(self, queue: str) -> None:
        self.send_task(WAKE_TASK, [queue], queue=queue, expires=EXPIRES_SECONDS, ignore_result=True)

    def send_task(self, *arguments: Any, **options: Any) -> Any:
        """Beat's messages pass here too."""
        try:
            with self.producer_or_acquire(options.get("producer")) as producer:
                if queue := options.get("queue"):
                    self._empty_if_long(queue, producer)
                return super().send_task(*arguments, **options | {"producer": producer})
        except Exception as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise OperationalError(f"{_UNTRUSTED} {error}") from None
            raise

    def _empty_if_long(self, queue: str, producer: Any) -> None:
        if self._sent[queue] % LOOK_EVERY == 0:
            channel = producer.channel
            if channel.queue_declare(queue).message_count >= MOST_WAITING:
                channel.queue_purge(queue)
        self._sent[queue] += 1
