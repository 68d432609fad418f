import json

import pytest

from approvals.access import grants
from tests.operations.operating import doctor
from tests.support.installation import free_port
from tests.support.mail import MailServer
from tests.support.waiting import until
from waypost.drivers.drainers import QUEUES


def test_silent_workers_and_their_overdue_timers(operator, work, shop, time_machine):
    approval = shop.register(deadline="10m")
    work()
    time_machine.shift(3 * 3600)

    found = operator.sees()
    assert (sorted(found["workers_silent"]), found["timers_overdue"]) == (
        sorted(QUEUES),
        ["timers"],
    )
    assert "queue timers  The timers queue (3 hours)" in doctor()[0]

    work()
    assert (operator.sees(), shop.read(approval)["status"]) == ({}, "expired")


def test_failing_mail_is_sent_on_a_retry(operator, work, shop, reviewer_1, settings):
    settings.WAYPOST_SENDS_MAIL = True
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    shop.register()
    work()
    assert operator.sees() == {"mail_failing": [str(reviewer_1.pk)]}

    with MailServer() as server:
        settings.EMAIL_PORT = server.port
        operator.presses("mail_failing", "Retry")
        work()
        assert (len(server.take()), operator.sees()) == (1, {})


@pytest.mark.postgres
@pytest.mark.parametrize("stack", ["celery"], indirect=True)
def test_beat_is_missed_until_it_is_started(stopped_site):
    installation = stopped_site.installation
    assert "Workers are silent" in installation.attempt("doctor").stdout

    installation.start_celery("worker")
    until(lambda: installation.attempt("doctor").stdout.startswith("Beat is silent (1)"), 90)
    installation.start_celery("beat")

    until(lambda: installation.attempt("doctor").returncode == 0, 90)


@pytest.mark.postgres
@pytest.mark.parametrize("stack", ["celery"], indirect=True)
def test_a_worker_for_timers_also_serves_the_queues_that_came_later(stopped_site):
    installation = stopped_site.installation
    served = {"timers", "cancellations", "previews", "files", "sealing"}

    def silent():
        stuck = json.loads(installation.attempt("doctor", "--json").stdout)["stuck"]
        return {row["id"] for row in stuck if row["cause"] == "workers_silent"}

    installation.start_celery("worker", "-Q", "timers", "--concurrency=1")

    until(lambda: silent() == set(QUEUES) - served, 90)


def test_a_paused_service_is_worth_knowing_until_it_is_resumed(operator, service):
    grants.set_paused(service, True, "It loops.", by=operator.person.actor)
    assert operator.sees("noted") == {"service_paused": ["shop"]}
    assert "By operator-1: It loops." in doctor()[0]

    grants.set_paused(service, False, "Mended.", by=operator.person.actor)
    assert operator.sees("noted") == {}


def test_a_paused_rule_is_worth_knowing_and_is_measured(operator, refunds, reviewer):
    assert operator.measures()["rules_paused refunds"] == 0

    refunds.pause(reviewer)

    assert list(operator.sees("noted")) == ["rule_paused"]
    assert "refunds: small" in operator.reads("rule_paused")
    assert operator.measures()["rules_paused refunds"] == 1
