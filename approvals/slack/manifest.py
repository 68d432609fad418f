"""The description from which Slack makes the app."""

from django.conf import settings

from approvals.slack.api import Json
from approvals.slack.views import PATH

_SCOPES = [
    "chat:write",
    # So that a public channel need not invite the app.
    "chat:write.public",
    "im:write",
    "users:read",
    "users:read.email",
]


def manifest(*, uses_socket_mode: bool) -> Json:
    by_http = {} if uses_socket_mode else {"request_url": settings.WAYPOST_URL + PATH}
    return {
        "display_information": {
            "name": "Waypost",
            "description": "Where an AI agent's run waits for a person.",
        },
        "features": {
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": True},
            "bot_user": {"display_name": "Waypost", "always_online": True},
        },
        "oauth_config": {"scopes": {"bot": _SCOPES}},
        "settings": {
            "interactivity": {"is_enabled": True, **by_http},
            "socket_mode_enabled": uses_socket_mode,
            "org_deploy_enabled": False,
            "token_rotation_enabled": False,
        },
    }
