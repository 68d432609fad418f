"""The decoder's process, and its limits."""

import io
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

import psutil
import pytest
from PIL import Image

from approvals.files import kinds, previews
from approvals.files.previews import LIMITS, DecoderFailed, Preview, Problem
from tests.support import files
from tests.support.waiting import until

pytestmark = pytest.mark.sqlite

MB = 1024 * 1024
# It fills the page with half-transparent paint, for minutes.
SLOW_PAGE = "/Half gs " + "0 0 595 842 re f " * 50_000


def slow_pdf(*first_pages):
    resources = "/ExtGState << /Half << /ca 0.5 /BM /Multiply >> >>"
    return files.pdf_of([*first_pages, SLOW_PAGE], resources=resources)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "preview"


@pytest.fixture
def render(tmp_path, folder):
    def render(data, **limits):
        (tmp_path / "original").write_bytes(data)
        # At the lowest priority, other tests could leave it no time.
        limits = replace(LIMITS, **{"niceness": 0} | limits)
        return previews.render(
            tmp_path / "original", kinds.type_of(io.BytesIO(data)), folder, limits
        )

    return render


def decoder_of(parent):
    """Once it has set its limits, which is before it opens the original."""

    def found():
        for child in parent.children():
            with suppress(psutil.Error):  # It has ended meanwhile.
                is_decoder = "approvals.files.decoder" in child.cmdline()
                if is_decoder and any(f.path.endswith("original") for f in child.open_files()):
                    return child
        return None

    return until(found)


@contextmanager
def running(render, **limits):
    with ThreadPoolExecutor() as pool:
        future = pool.submit(render, slow_pdf(), **limits)
        until(lambda: future.result() if future.done() else psutil.Process().children())
        yield decoder_of(psutil.Process()), future


def test_the_first_pages_are_written_and_all_are_counted(render, folder):
    preview = render(files.pdf(5), pages=2)
    assert preview == Preview(pages=[(1682, 2380)] * 2, page_count=5)
    assert Preview.stored(json.loads(json.dumps(preview.as_json()))) == preview
    assert sorted(path.name for path in folder.iterdir()) == ["1.webp", "2.webp"]
    assert (folder / "1.webp").read_bytes() != (folder / "2.webp").read_bytes()


def test_a_phones_48_megapixels_need_little_memory(render, folder):
    preview = render(files.photo((6000, 8000), orientation=6), memory_bytes=256 * MB)
    assert preview == Preview(pages=[(2121, 2828)], page_count=1)
    with Image.open(folder / "1.webp") as image:
        assert image.getpixel((2000, 100)) == pytest.approx(files.GREEN, abs=8)


@pytest.mark.parametrize(
    ("make", "limits", "problem"),
    [
        (files.encrypted_pdf, {}, Problem.ENCRYPTED),
        (files.pixel_bomb, {"pixels": 10**9, "memory_bytes": 200 * MB}, Problem.TOO_MUCH_MEMORY),
        (files.photo, {"output_bytes": 100}, Problem.TOO_LARGE),
        (slow_pdf, {"cpu_seconds": 1}, Problem.TOO_SLOW),
        (slow_pdf, {"seconds": 1}, Problem.TOO_SLOW),
    ],
)
def test_a_bad_file_gets_a_reason_and_no_image(render, folder, make, limits, problem):
    assert render(make(), **limits) == Preview(problem=problem.value)
    assert list(folder.iterdir()) == []


def test_pages_are_kept_when_a_later_one_fails_or_takes_too_long(render):
    kept = Preview(pages=[(1682, 2380)], page_count=2)
    assert render(files.pdf().replace(b"/Count 1", b"/Count 2")) == kept
    assert render(slow_pdf(""), cpu_seconds=2) == kept


def test_the_decoder_is_confined_and_a_shutdown_is_not_the_files_fault(render, monkeypatch):
    monkeypatch.setenv("WAYPOST_SECRET_KEY", "a secret")
    with running(render, niceness=1) as (decoder, future):
        environment, niceness = decoder.environ(), decoder.nice()
        memory, _ = decoder.rlimit(psutil.RLIMIT_AS)
        decoder.terminate()
    assert "a secret" not in environment.values()
    assert (niceness, memory) == (min(19, os.nice(0) + 1), LIMITS.memory_bytes)
    with pytest.raises(DecoderFailed, match="status -15"):
        future.result()


def test_a_crash_is_the_files_fault(render):
    with running(render) as (decoder, future):
        decoder.send_signal(signal.SIGABRT)
    assert future.result() == Preview(problem=Problem.DAMAGED_OR_TOO_LARGE.value)


def test_a_decoder_that_gets_no_time_is_not_the_files_fault(render, monkeypatch):
    monkeypatch.setattr(previews, "_cpu_seconds_of_children", lambda: 0)
    with pytest.raises(DecoderFailed, match="too busy"):
        render(slow_pdf(), seconds=0.2)


def test_a_full_disk_is_not_the_files_fault(render, folder):
    folder.mkdir()
    (folder / "1.webp").symlink_to("/dev/full")
    with pytest.raises(DecoderFailed, match="No space left"):
        render(files.photo())


def test_no_module_comes_from_the_working_directory(render, tmp_path, monkeypatch):
    (tmp_path / "json.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f".{os.pathsep}")
    assert render(files.photo()).pages == [(120, 80)]


def test_the_decoder_ends_itself_if_its_parent_is_killed(tmp_path):
    (tmp_path / "original").write_bytes(slow_pdf())
    script = """
import pathlib, sys
from approvals.files.previews import Limits, render
folder = pathlib.Path(sys.argv[1])
limits = Limits(seconds=2, cpu_seconds=99, niceness=0)
render(folder / "original", "application/pdf", folder, limits)
"""
    with subprocess.Popen([sys.executable, "-c", script, tmp_path]) as parent:
        decoder = decoder_of(psutil.Process(parent.pid))
        parent.kill()
    until(lambda: not decoder.is_running() or decoder.status() == psutil.STATUS_ZOMBIE)


def test_the_server_never_imports_a_decoding_library(tmp_path):
    (tmp_path / "original").write_bytes(files.photo())
    script = """
import pathlib, sys
from approvals.files import kinds, previews
original = pathlib.Path(sys.argv[1])
type = kinds.type_of(original.open("rb"))
print(previews.render(original, type, original.parent, previews.Limits(niceness=0)).pages)
print({"PIL", "pypdfium2", "django"} & set(sys.modules))
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "original"], text=True
    )
    assert printed.splitlines() == ["[(120, 80)]", "set()"]
