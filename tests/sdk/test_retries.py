"""The client when the server, or what stands in front of it, misbehaves."""

import asyncio
import time
from decimal import Decimal
from email.utils import formatdate

import pytest
from waypost_client import (
    AsyncClient,
    Client,
    Invalid,
    NotGranted,
    Refused,
    Unauthenticated,
    Unavailable,
    WaypostError,
)

from tests.support import printed
from tests.support.installation import free_port
from tests.support.peers import Relay, drop_after_accepting, status
from tests.support.waiting import until


@pytest.fixture
def proxy(site):
    with Relay() as proxy:
        proxy.upstream = site.url
        proxy.client = Client(proxy.origin, site.shop.token)
        yield proxy


@pytest.fixture
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr("waypost_client.clients.time", type("Time", (), {"sleep": pauses.append}))
    return pauses


def test_a_registration_whose_answer_is_lost_makes_one_approval(proxy, pauses, waypost, key):
    proxy.faults += [drop_after_accepting, status(502), status(500)]

    approval = proxy.client.register("Refund", key=key)

    assert [each.id for each in waypost.approvals(key=key)] == [approval.id]
    assert len(pauses) == 3


def test_retry_after_is_honoured_as_seconds_and_as_a_date(proxy, pauses, key):
    in_a_minute = formatdate(time.time() + 90, usegmt=True)
    proxy.faults += [
        status(429, **{"Retry-After": "7"}),
        status(503, **{"Retry-After": in_a_minute}),
    ]

    proxy.client.register("Refund", key=key)

    assert (pauses[0], 10 < pauses[1] <= 90) == (7, True)


def test_a_retry_after_beyond_all_patience_is_not_slept_through(proxy, pauses, key):
    proxy.faults.append(status(503, **{"Retry-After": "86400"}))

    with pytest.raises(Unavailable, match="HTTP 503"):
        proxy.client.register("Refund", key=key)
    assert pauses == []


@pytest.mark.parametrize("code", [200, 302, 403])
def test_what_is_not_waypost_s_answer_is_an_error_and_never_followed(proxy, receiver, key, code):
    proxy.faults.append(status(code, Location=receiver.origin))

    with pytest.raises(Refused, match="not an answer of Waypost's"):
        proxy.client.ask("Refund", key=key)
    assert receiver.requests == []


def test_a_proxy_s_own_answer_does_not_pass_for_a_seal(proxy):
    proxy.faults.append(status(200))

    with pytest.raises(WaypostError, match="not a seal"):
        proxy.client.seal()
    assert proxy.client.seal().startswith("waypost/")


def test_every_page_of_a_list_comes_by_the_client_s_own_address(proxy, site, key):
    for _ in range(201):
        site.shop.register(run=key, policy={"stages": [{"reviewers": ["group:leads"]}]})

    assert len({each.id for each in proxy.client.approvals(run=key)}) == 201
    assert len(proxy.requests) == 2


def test_a_server_that_stays_away_is_reported():
    with pytest.raises(Unavailable, match="ConnectError"):
        Client(f"http://127.0.0.1:{free_port()}", "token", patience=0.3).approvals()


def test_a_refusal_has_its_type_and_the_server_s_words(site, waypost, key):
    with pytest.raises(Unauthenticated, match="waypost addtoken"):
        Client(site.url, "wrong").approvals()
    with pytest.raises(NotGranted, match="--policy refunds") as raised:
        waypost.register("Refund", key=key, policy="refunds")
    assert raised.value.code == "not_granted"


def test_settings_work_as_people_paste_them(site, monkeypatch, key):
    monkeypatch.setenv("WAYPOST_URL", f" {site.url}/api/v1/, https://other.example.com")
    monkeypatch.setenv("WAYPOST_TOKEN", f"{site.shop.token}\r\n")

    assert Client().approvals(key=key) == []


@pytest.mark.parametrize(
    ("url", "token", "message"),
    [
        (None, "t", "WAYPOST_URL"),
        ("localhost:8000", "t", "must begin with http"),
        ("http://me:secret@127.0.0.1:1", "t", "name or password"),
        ("http://127.0.0.1:1x", "t", "Invalid port"),
        ("http://127.0.0.1:1", "Bearer t", "the token alone"),
        ("http://127.0.0.1:1", " ", "WAYPOST_TOKEN"),
        ("http://127.0.0.1:1", "sec\nret", "line break"),
    ],
)
def test_a_missing_or_broken_setting_is_named(monkeypatch, url, token, message):
    monkeypatch.delenv("WAYPOST_URL", raising=False)

    with pytest.raises(WaypostError, match=message):
        Client(url, token)


def test_a_function_s_token_is_trimmed_and_never_printed(site, key, caplog):
    as_read_from_a_file = Client(site.url, lambda: f"{site.shop.token}\n", patience=5)
    assert as_read_from_a_file.approvals(key=key) == []

    with pytest.raises(WaypostError, match="line break") as raised:
        Client(site.url, lambda: "hunter2\nhunter2", patience=5).approvals()
    assert "hunter2" not in f"{raised.value}{caplog.text}"


def test_an_async_client_outlives_an_event_loop(site, key):
    client = AsyncClient(site.url, site.shop.token, patience=0)

    assert [asyncio.run(client.approvals(key=key)) for _ in range(2)] == [[], []]


def test_mistakes_are_caught_before_anything_is_sent(proxy, key):
    with pytest.raises(TypeError, match="Decimal is not JSON"):
        proxy.client.ask("Refund", key=key, draft={"data": Decimal("1.10")})
    for id in ("", ".."):
        with pytest.raises(ValueError, match="not an id"):
            proxy.client.get(id)
    with pytest.raises(TypeError, match="await"):
        bool(AsyncClient(proxy.origin, "token").ask("Refund", key=key))
    assert proxy.requests == []


def test_an_async_wait_is_a_task_that_can_be_cancelled(site, asked, key):
    async def ask_and_give_up():
        async with AsyncClient(site.url, site.shop.token) as client:
            task = asyncio.create_task(client.ask("Refund", key=key))
            await asyncio.to_thread(asked, key)
            task.cancel()
            await asyncio.wait([task])
            return task.cancelled()

    assert asyncio.run(ask_and_give_up())
    assert asked(key)["status"] == "pending"


def test_the_readme_s_five_lines_outlive_their_own_crash_and_the_server_s(stopped_site):
    site, five_lines = stopped_site, printed.block("README.md", "Client().ask")
    assert len(five_lines.splitlines()) == 5
    site.installation.start()
    with printed.running(site, five_lines):
        [approval] = until(lambda: site.shop.get("/approvals").json()["results"])

    with printed.running(site, five_lines) as again:
        site.installation.kill()
        assert "unavailable" in again.stderr.readline()
        site.installation.start()
        site.reviewer.vote(approval)

        assert printed.output_of(again) == "Refunding 120\n"
    assert len(site.shop.get("/approvals").json()["results"]) == 1


def test_a_wait_outlasts_its_patience_and_a_run_is_followed_to_its_end(stopped_site, caplog):
    site, installation = stopped_site, stopped_site.installation
    flow = "from waypost.flow import *\norder = Flow('order', [Signal('paid')])"
    (installation.folder / "shop.py").write_text(flow)
    installation.environment["WAYPOST_FLOWS"] = "shop"
    site.grant(flow=["order"])
    installation.start()
    waypost = Client(site.url, site.shop.token, patience=0)
    run, other = (waypost.start_run("order", key=key, input={"n": 1}) for key in "ab")
    assert (bool(run), waypost.cancel_run(other).status) == (False, "cancelled")

    async def follow():
        async with AsyncClient(site.url, site.shop.token, patience=0) as client:
            ending = asyncio.create_task(client.wait_for_run(run, timeout=120))
            await asyncio.to_thread(installation.kill)
            await asyncio.to_thread(until, lambda: "unavailable" in caplog.text)
            await asyncio.to_thread(installation.start)
            await client.signal(run, "paid", key="payment-1", data=5)
            return await ending

    assert asyncio.run(follow()).state == {"paid": 5}
    assert waypost.get_run(run.id)
    assert waypost.start_run("order", key="a", input={"n": 1}, wait=60)
    for wait in (61, -100, float("inf"), float("nan")):
        with pytest.raises(Invalid, match="/wait"):
            waypost.start_run("order", key="c", wait=wait)
    assert [each.key for each in waypost.runs(flow="order")] == ["b", "a"]
    assert waypost.runs(status="completed") == waypost.runs(key="a") == [waypost.get_run(run)]
