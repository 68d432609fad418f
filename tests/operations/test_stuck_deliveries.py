import pytest

from approvals import clock
from approvals.delivery.outbox import Outbox
from approvals.models import Delivery, Service
from approvals.work import leases
from tests.runs.pages.reading import words_in
from tests.support.peers import drop_after_accepting, status

WHO_AND_WHY = ("operator-1", "Mended the cause.")


@pytest.fixture
def decide(shop, reviewer, work):
    def decide(target):
        approval = reviewer.vote(shop.register(target=target)).json()
        work()
        return approval

    return decide


def audited(shop, approval, type):
    events = [event for event in shop.events(approval) if event["type"] == type]
    return [(event["actor"]["id"], event["data"]["comment"]) for event in events]


def test_a_young_failure_is_only_worth_knowing(operator, shop, decide, receiver, work):
    shop.register(target=receiver.target)
    decide(receiver.target)
    receiver.faults += [status(503)] * 9
    failing = decide(receiver.target)
    work(60)

    assert operator.sees() == {}
    assert operator.sees("noted") == {"delivery_newly_failing": [failing["id"]]}


@pytest.mark.parametrize(("answer", "cause"), [(410, "delivery_dead"), (503, "delivery_failing")])
def test_a_retry_that_fails_stays_listed_with_its_age_and_the_new_error(
    operator, decide, receiver, work, answer, cause
):
    receiver.faults += [status(answer)] * 2
    approval = decide(receiver.target)
    work(3 * 3600)
    receiver.faults[:] = [status(502)]

    assert "stays listed until" in operator.presses(cause, "Retry").text
    assert operator.sees() == {"delivery_failing": [approval["id"]]}
    work()

    assert operator.sees() == {"delivery_failing": [approval["id"]]}
    assert all(each in operator.reads("delivery_failing") for each in ("HTTP 502", "3 hours"))


def test_a_retry_gives_an_old_delivery_three_more_days(operator, shop, decide, receiver, work):
    receiver.faults += [status(410), status(503), status(503)]
    approval = decide(receiver.target)
    work(4 * 86_400)
    operator.force_login(operator.person)

    operator.presses("delivery_dead", "Retry")
    work()
    assert shop.read(approval)["delivery"]["status"] == "pending"
    work(3 * 86_400)

    assert shop.read(approval)["delivery"]["status"] == "dead"


def test_a_retry_during_an_attempt_says_that_one_is_under_way(
    operator, decide, receiver, work, time_machine
):
    receiver.faults += [status(503)] * 2
    decide(receiver.target)
    work(601)
    page = operator.opens("delivery_failing", "Retry")
    time_machine.shift(10)
    leases.acquire(Outbox(), clock.now(), [])

    assert "Not done. An attempt is under way" in words_in(operator.confirms(page).text)
    assert "Retry…" not in operator.reads("delivery_failing")
    in_admin = operator.confirm("retry", Delivery.objects.get(), reason="Hurry.")
    assert "An attempt is under way" in in_admin.text


def test_a_delivery_is_confirmed_by_its_approval_s_title(operator, decide, receiver):
    receiver.faults.append(status(410))
    approval = decide(receiver.target)

    in_admin = operator.act("retry", Delivery.objects.get())

    for page in (in_admin, operator.opens("delivery_dead", "Retry")):
        assert approval["title"] in words_in(page.text)
        assert approval["id"] not in words_in(page.text)


def test_dead_deliveries_are_retried_together(operator, shop, decide, receiver, work):
    receiver.faults += [status(410)] * 2
    approvals = [decide(receiver.target) for _ in range(2)]
    assert set(operator.sees()["delivery_dead"]) == {each["id"] for each in approvals}
    assert "Approved. HTTP 410" in operator.reads("delivery_dead")

    assert "Retry: done for 2." in operator.presses("delivery_dead", "Retry").text
    work()

    assert operator.sees() == {}
    assert len(receiver.requests) == 4
    for approval in approvals:
        assert shop.read(approval)["delivery"]["status"] == "delivered"
        assert audited(shop, approval, "delivery.retried") == [WHO_AND_WHY]


def test_a_long_failure_is_retried_without_the_wait(operator, shop, decide, receiver, work):
    receiver.faults += [status(503)] * 2
    approval = decide(receiver.target)
    work(601)
    assert operator.sees() == {"delivery_failing": [approval["id"]]}

    operator.presses("delivery_failing", "Retry")
    work()

    assert shop.read(approval)["delivery"]["status"] == "delivered"


@pytest.mark.parametrize(("answer", "ending"), [(400, "dead"), (503, "unconfirmed")])
def test_marking_a_failure_handled_stops_it_and_never_claims_delivery(
    operator, shop, decide, receiver, work, answer, ending
):
    receiver.faults += [status(answer)] * 2
    approval = decide(receiver.target)
    work(601)

    operator.presses("delivery_failing", "Mark as handled")
    work(3600)

    assert (operator.sees(), len(receiver.requests)) == ({}, 2)
    assert shop.read(approval)["delivery"]["status"] == ending
    assert audited(shop, approval, "delivery.handled") == [WHO_AND_WHY]
    assert "Handled by an operator" in operator.get(approval["url"]).text


def test_an_unconfirmed_delivery_is_marked_handled(operator, shop, decide, google, work):
    callback = google.create_callback()
    google.faults.append(drop_after_accepting)
    approval = decide({"type": "cloud_workflows", "url": callback.url})
    callback.execution_has_ended = True
    work(5)
    assert operator.sees() == {"delivery_unconfirmed": [approval["id"]]}

    operator.presses("delivery_unconfirmed", "Mark as handled")

    assert operator.sees() == {}
    assert audited(shop, approval, "delivery.handled") == [WHO_AND_WHY]


def test_only_a_service_that_acknowledges_is_missed_and_only_from_then_on(
    operator, shop, decide, receiver, work
):
    decide(receiver.target)
    Service.objects.update(acknowledges=True)
    silent, acknowledged = decide(receiver.target), decide(receiver.target)
    shop.ack(acknowledged)
    work(599)
    assert operator.sees() == {}
    work(1)
    assert operator.sees() == {"delivery_unacknowledged": [silent["id"]]}
    assert "act on it twice" in operator.opens("delivery_unacknowledged", "Send again").text

    operator.presses("delivery_unacknowledged", "Send again")
    work()
    shop.ack(silent)
    work(3600)

    assert operator.sees() == {}
    assert [request.body for request in receiver.requests[3:]] == [receiver.requests[1].body]


def test_a_missing_acknowledgement_is_marked_handled(operator, shop, decide, receiver, work):
    Service.objects.update(acknowledges=True)
    approval = decide(receiver.target)
    work(600)

    operator.presses("delivery_unacknowledged", "Mark as handled")

    assert operator.sees() == {}
    assert shop.read(approval)["delivery"]["acknowledged_at"] is None


def test_a_second_press_does_not_retry_the_next_failure(operator, decide, receiver, work):
    receiver.faults += [status(410)] * 3
    decide(receiver.target)
    tabs = [operator.opens("delivery_dead", "Retry") for _ in range(2)]

    for page in tabs:
        work(1)
        answer = operator.confirms(page)
    work(1)

    assert "Left 1 alone: retried since you opened the page" in answer.text
    assert len(receiver.requests) == 2


def test_what_was_handled_cannot_be_sent_from_the_admin(operator, decide, receiver, work):
    receiver.faults.append(status(410))
    decide(receiver.target)
    operator.presses("delivery_dead", "Mark as handled")

    page = operator.confirm("retry", Delivery.objects.get(), reason="Oops.")

    assert "It has been marked as handled." in page.text

    work()
    assert len(receiver.requests) == 1
