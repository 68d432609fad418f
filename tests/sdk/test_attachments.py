"""What the clients and the command do with files before Waypost has them, and when it fails."""

import asyncio
import io
import os
import threading
import tracemalloc
from pathlib import Path

import httpx
import pytest
from waypost_client import (
    Approval,
    AsyncClient,
    Client,
    Invalid,
    Unauthenticated,
    WaypostError,
    command,
)
from waypost_client.attachments import LARGEST_FILE

from tests.sdk.server_and_stand_in.worlds import Blocking

pytestmark = pytest.mark.sqlite


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("good").write_bytes(os.urandom(600_000))
    for name, size in {"empty": 0, "largest": LARGEST_FILE, "huge": LARGEST_FILE + 1}.items():
        Path(name).touch()
        os.truncate(name, size)
    os.mkfifo("pipe")
    return tmp_path


@pytest.fixture(params=["sync", "async"])
def connect(request):
    with asyncio.Runner() as runner:
        made = []

        def connect(*arguments, **options):
            if request.param == "sync":
                made.append((client := Client(*arguments, **options)).close)
            else:
                made.append((client := Blocking(AsyncClient(*arguments, **options), runner)).aclose)
            return client

        yield connect
        for close in made:
            close()


@pytest.fixture
def faults():
    """Each is given one request, and may answer in place of the stand-in."""
    return []


@pytest.fixture
def client(connect, fake, faults, sent):
    def answer(request):
        sent.append(request)
        return (faults and faults.pop(0)(request)) or fake._answer(request)

    return connect("http://waypost.invalid", "token", transport=httpx.MockTransport(answer))


def unavailable(request):
    return httpx.Response(503)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (["missing"], "'missing' cannot be read: No such file"),
        (["a" * 32], "cannot be read: No such file"),
        (["Dear customer, " * 1000], r"^'Dear.{,130}' cannot be read: File name too long"),
        (["a\0b"], "cannot be read: .*embedded null"),
        (["empty"], "'empty' is empty"),
        ([("a.txt", b"")], "'a.txt' is empty"),
        (["huge"], "'huge' has 26,214,401 bytes"),
        (["."], "is a folder"),
        (["pipe"], "a pipe"),
        ([("a/..", b"1")], "cannot name a file"),
        ([("a\nb", b"1")], "cannot name a file"),
        ([("a" * 256, b"1")], "cannot name a file"),
        ([("a.txt", "text")], r"'a.txt' is a str, not bytes. For text, use .encode\(\)"),
        ([("a", io.BytesIO(b"1"))], "is a BytesIO, not bytes.*getvalue"),
        ([("a", Path("good"))], "Path, not bytes. Use .read_bytes"),
        ([("a", b"1", "text/csv")], "This tuple is none of those"),
        ([None], "This NoneType is none of those"),
        ([b"%d" % each for each in range(20)], "at most 20 files, not 21"),
    ],
)
def test_one_bad_file_keeps_all_from_being_sent(client, folder, sent, bad, message):
    with pytest.raises(Invalid, match=message):
        client.register("Refund", key="k", attachments=["good", *bad])

    assert sent == []


def test_files_that_a_repeat_would_not_give_again_are_refused(client, folder):
    for given in ({"good"}, folder.glob("good")):
        with pytest.raises(Invalid, match="as a list"):
            client.register("Refund", key="k", attachments=given)


def test_twenty_files_pass_and_one_given_twice_counts_once(client):
    given = [b"%d" % each for each in range(20)] * 2

    assert len(client.register("Refund", key="k", attachments=given).attachments) == 20


@pytest.mark.parametrize("fields", [{}, {"attachments": None}, {"attachments": []}])
def test_without_files_the_request_is_as_released(client, sent, fields):
    client.register("Refund", key="k", **fields, draft="Hi")

    assert [each.content for each in sent] == [b'{"key": "k", "title": "Refund", "draft": "Hi"}']


def test_an_earlier_server_s_answers_have_no_files(fake):
    fake.on_ask = fake.approve
    raw = fake.client().register("Refund", key="k").raw
    del raw["attachments"], raw["decision"]["attachments"]

    approval = Approval.from_json(raw)

    assert (approval.attachments, approval.decision.attachments) == ((), ())


def test_a_retry_sends_the_file_from_its_start(client, folder, faults, sent):
    faults.append(unavailable)

    client.upload("good")

    assert [each.content for each in sent] == [Path("good").read_bytes()] * 2
    assert {each.headers["Content-Length"] for each in sent} == {"600000"}


@pytest.mark.parametrize("size", [1, 600_000])
def test_a_file_that_changes_on_its_way_is_not_attached(client, fake, folder, faults, size):
    faults.append(lambda request: Path("good").write_bytes(b"x" * size) and unavailable(request))

    with pytest.raises(Invalid, match="'good' changed while it was being sent"):
        client.register("Refund", key="k", attachments=["good"])
    assert fake.asked == []


def test_a_download_with_other_bytes_is_an_error(client, faults):
    approval = client.register("Refund", key="k", attachments=[b"120"])
    faults.append(lambda request: httpx.Response(200, content=b"999"))

    with pytest.raises(WaypostError, match="digest"):
        client.download(approval, *approval.attachments)


def test_the_async_client_leaves_the_disk_to_other_threads(fake, folder, monkeypatch):
    threads = set()

    def noted(method):
        return lambda *args, **kwargs: threads.add(threading.get_ident()) or method(*args, **kwargs)

    async def upload():
        with monkeypatch.context() as patch:
            patch.setattr(Path, "open", noted(Path.open))
            patch.setattr(Path, "stat", noted(Path.stat))
            await client.upload("good")

    client = fake.async_client()
    asyncio.run(upload())

    assert threads
    assert threading.get_ident() not in threads


def test_the_largest_file_is_streamed_and_an_early_refusal_is_heard(connect, site, folder):
    waypost = connect(site.url, site.shop.token)
    waypost.upload("good")
    tracemalloc.start()
    try:
        file, (_, most_memory) = waypost.upload("largest"), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert (file.size, most_memory < LARGEST_FILE / 5) == (LARGEST_FILE, True)
    with pytest.raises(Unauthenticated):
        connect(site.url, "wrong", patience=0).upload("largest")


def test_the_command_attaches_each_file_or_fails_with_the_cause(fake, folder, monkeypatch, capsys):
    fake.on_ask = fake.approve
    monkeypatch.setattr(command, "Client", lambda *args, **kwargs: fake.client())
    Path("plan.txt").write_text("Add one server.")
    arguments = ["Deploy", "--key=k", "--attach", "good", "--attach=plan.txt"]

    assert (command.main(arguments), command.main(arguments)) == (0, 0)
    [approval] = fake.asked
    assert [each.name for each in approval.attachments] == ["good", "plan.txt"]
    assert command.main([*arguments, "--attach=missing"]) == 2
    assert "waypost-ask: 'missing' cannot be read" in capsys.readouterr().err
    Path("plan.txt").write_text("Remove every server.")
    assert command.main(arguments) == 2
    assert "different body" in capsys.readouterr().err
