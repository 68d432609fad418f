from approvals import clock
from approvals.work import leases
from runs.engine.attempt_log import MOST_KEPT, attempts_of
from runs.engine.queues import Steps
from runs.models import StoredCheckpoint
from runs.outcomes import Report, Succeeded
from waypost.flow import Flow, Retry, Step


def logged():
    return attempts_of(StoredCheckpoint.objects.get(), clock.now())


def lease():
    [row] = leases.acquire(Steps(), clock.now(), []).rows
    return row


def test_the_latest_attempts_are_kept_with_their_times_and_errors(flows):
    def flaky(ctx):
        if ctx.attempt < 25:
            raise RuntimeError(f"no {ctx.attempt}" + "!" * 1000)

    flows.run(Flow("flaky", [Step("step", flaky, retry=Retry(attempts=25))]))

    *failed, last = attempts = logged()
    assert [each.number for each in attempts] == list(range(26 - MOST_KEPT, 26))
    assert all(each.error.startswith(f"RuntimeError: no {each.number}!") for each in failed)
    assert ({len(each.error) for each in failed}, last.error) == ({501}, None)
    times = [at for each in attempts for at in (each.began_at, each.ended_at)]
    assert times == sorted(times)


def test_an_attempt_is_in_flight_until_its_lease_lapses_and_then_stays_lost(flows, time_machine):
    flows.deploy(flow := Flow("once", [Step("step", lambda ctx: 1)]))
    run, frozen = flows.start(flow), lease()
    assert [(each.ended_at, each.is_lost) for each in logged()] == [(None, False)]
    time_machine.move_to(clock.now() + leases.length())
    assert [each.is_lost for each in logged()] == [True]
    lease()
    assert [each.is_lost for each in logged()] == [True, False]
    time_machine.move_to(clock.now() + leases.length())

    flows.settle(run)
    Steps().settle(frozen, Report(Succeeded("late")))

    assert [(each.number, each.is_lost) for each in logged()] == [(1, True), (2, True), (3, False)]
