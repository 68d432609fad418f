import io
import json

import pytest
from django.core.management import CommandError, call_command

PUBLIC = "https://waypost.example.com"


def printed(*options):
    call_command("slackmanifest", *options, stdout=(out := io.StringIO()))
    found = json.loads(out.getvalue())["settings"]
    return found["socket_mode_enabled"], found["interactivity"].get("request_url")


def test_a_public_address_takes_clicks_by_http_unless_socket_mode_is_wanted(settings):
    settings.WAYPOST_URL = PUBLIC
    assert printed() == (False, f"{PUBLIC}/slack/interactions")
    assert printed("--socket-mode") == (True, None)
    settings.WAYPOST_SLACK_APP_TOKEN = "xapp-1"
    assert (printed(), printed("--http")[0]) == ((True, None), False)


def test_an_address_that_slack_would_refuse_means_socket_mode():
    assert printed() == (True, None)
    with pytest.raises(CommandError, match="only to https://"):
        printed("--http")
