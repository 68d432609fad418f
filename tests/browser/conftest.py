"""Chromium, for tests against the running `site`."""

import shutil
import subprocess
from dataclasses import dataclass
from uuid import uuid4

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import cast

# The first has no window to draw, and takes far less of the machine.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
_ONLY_LOOPBACK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# A page is gone before optimising its scripts has paid off.
_LIGHTER = ["--disable-gpu", "--js-flags=--no-turbofan --no-maglev"]
# A selector that finds the page for as long as it loads, whether or not scripts are allowed.
_LOADING = """{
    queryAll: () => document.readyState === "complete" ? [] : [...document.children],
}"""
# Only stops a broken test from hanging.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    """Not for the session: while Playwright's event loop runs, Django refuses every query."""
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if not program:
        pytest.skip("Browser tests need Chromium on the PATH: apt install chromium")
    with sync_playwright() as playwright:
        playwright.selectors.register("loading", _LOADING, content_script=True)
        yield playwright.chromium.launch(executable_path=program, args=[*_ONLY_LOOPBACK, *_LIGHTER])


@pytest.fixture
def open_page(chromium, site):
    """Opens a page in a new profile. A script's error or a breach of the CSP fails the test."""
    errors, profiles = [], []

    def note(message):
        # Chromium and htmx also log each refused request, which some tests bring about.
        is_request = message.text.startswith(("Failed to load", "Response Status", "htmx:"))
        if message.type == "error" and not is_request:
            errors.append(message.text)

    def note_missing_file(response):
        if "/static/" in response.url and response.status >= 400:
            errors.append(response.url)

    def open_page(**options):
        profile = chromium.new_context(base_url=site.url, **options)
        profiles.append(profile)
        profile.on("console", note)
        profile.on("weberror", lambda failure: errors.append(failure.error))
        profile.on("response", note_missing_file)
        page = profile.new_page()
        # A click returns before the next page has its styles and scripts. With a handler, each
        # action and each `expect` first waits until the handler's locator finds nothing.
        page.add_locator_handler(page.locator("loading=page"), lambda: None)
        return page

    yield open_page
    seen = list(errors)
    for profile in profiles:
        profile.close()
    assert seen == []


@pytest.fixture
def page(open_page):
    return open_page()


@dataclass
class Desk:
    """A reviewer with an inbox of the test's own, on the site that tests share."""

    site: cast.Site
    username: str

    def register(self, *others, escalation=(), **fields):
        policy = cast.policy(f"user:{self.username}", *others, escalation=escalation)
        return self.site.shop.register(policy=policy, **fields)

    def register_in_stages(self, **fields):
        """`lead-1` first, and then both this reviewer and `reviewer-1`."""
        second = cast.stage(f"user:{self.username}", "user:reviewer-1", quorum=2)
        policy = {"stages": [cast.stage("group:leads"), second]}
        return self.site.shop.register(policy=policy, **fields)

    def register_for_bulk(self, **fields):
        policy = cast.policy(f"user:{self.username}", "group:leads", bulk_approve=True)
        return self.site.shop.register(policy=policy, **fields)

    def sign_in(self, page, url="/"):
        page.goto(url)
        page.get_by_label("Username or email").fill(self.username)
        page.get_by_label("Password").fill(cast.PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(url)


@pytest.fixture(scope="session")
def add_person(site):
    """Through one process that stays, because each takes a second to start."""
    installation = site.installation
    script = "from tests.support import cast; cast.add_people_as_named()"
    with subprocess.Popen(
        [*installation.command, "shell", "--verbosity=0", "--command", script],
        env=installation.environment,
        cwd=installation.folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as shell:

        def add_person(name):
            print(name, file=shell.stdin, flush=True)
            assert shell.stdout.readline().strip() == name

        yield add_person


@pytest.fixture
def desk(site, add_person):
    name = f"finance-{uuid4().hex[:8]}"
    add_person(name)
    return Desk(site, name)


@pytest.fixture
def admin(site, add_person):
    name = f"admin-{uuid4().hex[:8]}"
    add_person(name)
    return Desk(site, name)
