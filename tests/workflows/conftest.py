"""One Waypost for these tests, set up as docs/cloud-workflows.md says."""

import json
import shlex
from dataclasses import dataclass

import pytest

from tests.support import printed
from tests.support.api import Api
from tests.support.installation import Installation
from tests.support.peers import Google, Relay

IAP_CLIENT_ID = "1234-abcd.apps.googleusercontent.com"
ADD_REVIEWER = (
    "from tests.support import cast; print(cast.api_of(cast.person('r', 'reviewers')).token)"
)


@dataclass
class Waypost:
    relay: Relay
    google: Google
    service: Api
    reviewer: Api
    installation: Installation

    def approvals_of(self, execution_id):
        return self.service.get(f"/approvals?run={execution_id}").json()["results"]


@pytest.fixture(scope="session")
def shared_waypost(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workflows")
    with (
        Google() as google,
        Relay() as relay,
        Installation(folder, "sqlite", google.environment(folder)) as installation,
    ):
        command = printed.block("docs/cloud-workflows.md", "addservice", "sh")
        _, *arguments = shlex.split(command.replace("\\\n", ""))
        service = json.loads(installation.run(*arguments))["token"]
        reviewer = installation.run("shell", "--verbosity=0", "--command", ADD_REVIEWER).strip()
        relay.upstream = url = installation.url
        installation.environment.update(
            WAYPOST_URL=f"{url},{relay.origin}",
            WAYPOST_FLOWS="examples.research",
            WAYPOST_IAP_CLIENT_ID=IAP_CLIENT_ID,
        )
        installation.start()
        yield Waypost(relay, google, Api(service, url), Api(reviewer, url), installation)


@pytest.fixture
def waypost(shared_waypost):
    shared_waypost.relay.requests.clear()
    shared_waypost.relay.faults.clear()
    return shared_waypost
