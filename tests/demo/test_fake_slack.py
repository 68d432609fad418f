"""The fake Slack refuses what Slack refuses. Otherwise the tests that use it would prove little."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import parse_qs

import httpx
import pytest
from slack_sdk import WebClient, WebhookClient
from slack_sdk.errors import SlackApiError
from slack_sdk.signature import SignatureVerifier
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse
from websockets.sync.client import connect

from waypost.demo.fake_slack import (
    Clock,
    Down,
    Dropped,
    Error,
    FakeSlack,
    Hang,
    Impossible,
    RateLimited,
)
from waypost.demo.loopback import LoopbackServer, Reply

pytestmark = pytest.mark.sqlite


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text, type="plain_text", **more):
    return {"type": "section", "text": {"type": type, "text": text, **more}}


def actions(*buttons):
    button = {"type": "button", "text": plain("Approve")}
    return {"type": "actions", "elements": [button | more for more in buttons]}


REASON = {
    "type": "input",
    "block_id": "reason",
    "label": plain("Reason"),
    "element": {"type": "plain_text_input", "action_id": "text"},
}
MODAL = {"type": "modal", "title": plain("Reject"), "submit": plain("Send"), "blocks": [REASON]}


def answer_with(body=None):
    return lambda *_: SimpleNamespace(status_code=200, content=json.dumps(body) if body else b"")


def refusal(method, **args):
    with pytest.raises(SlackApiError) as raised:
        method(**args)
    return raised.value.response["error"]


@pytest.fixture
def slack():
    with FakeSlack(clock=Clock()) as slack:
        slack.request_url = answer_with()
        yield slack


@pytest.fixture
def web(slack):
    return WebClient(slack.bot_token, base_url=slack.api_url, retry_handlers=[])


@pytest.fixture
def user(slack):
    return slack.add_user("finance-1", "finance-1@example.com")


@pytest.fixture
def message(slack, web, user):
    web.chat_postMessage(channel=user.id, text="Refund", blocks=[actions({"value": "7"})])
    return slack.direct_messages(user)[0]


@pytest.fixture
def dialog(slack, web, user, message):
    trigger_id = slack.click(user, message, "Approve").payload["trigger_id"]
    web.views_open(trigger_id=trigger_id, view=MODAL)
    return slack.dialog(user)


def test_a_call_needs_the_right_token_and_scope(slack, web, user):
    assert refusal(web.auth_test, token="xoxb-other") == "invalid_auth"
    assert refusal(web.apps_connections_open, app_token=slack.bot_token) == "not_allowed_token_type"
    slack.manifest = {"oauth_config": {"scopes": {"bot": ["users:read", "chat:write"]}}}
    assert refusal(web.users_lookupByEmail, email=user.email) == "missing_scope"
    assert "email" not in web.users_info(user=user.id)["user"]["profile"]
    channel = slack.add_channel("finance", with_bot=False)
    assert refusal(web.chat_postMessage, channel=channel.id, text="Hi") == "not_in_channel"


def test_an_outsider_has_no_email(slack, web, user):
    outsider = slack.add_user("partner-1", "partner-1@example.org", team_id="T0OTHER")
    assert web.users_lookupByEmail(email=user.email.upper())["user"]["id"] == user.id
    assert refusal(web.users_lookupByEmail, email=outsider.email) == "users_not_found"
    assert "email" not in web.users_info(user=outsider.id)["user"]["profile"]


@pytest.mark.parametrize(
    ("blocks", "limit"),
    [
        (lambda n: [{"type": "divider"}] * n, 50),
        (lambda n: [section("x" * n)], 3000),
        (lambda n: [section("x" * (1 - n))], 0),
        (lambda n: [{"type": "header", "text": plain("x" * n)}], 150),
        (lambda n: [{"type": "section", "fields": [plain("x")] * n}], 10),
        (lambda n: [actions({"value": "x" * n})], 2000),
        (lambda n: [actions({"text": plain("x" * n)})], 75),
        (lambda n: [actions(*[{"action_id": "same"}] * n)], 1),
        (lambda n: [{"type": "divider", "block_id": "same"}] * n, 1),
    ],
)
def test_blocks_are_taken_up_to_their_limit_and_no_further(web, user, blocks, limit):
    post = {"channel": user.id, "text": "Refund"}
    assert web.chat_postMessage(**post, blocks=blocks(limit))["ok"]
    assert refusal(web.chat_postMessage, **post, blocks=blocks(limit + 1)) == "invalid_blocks"


@pytest.mark.parametrize(
    ("block", "mentions", "links"),
    [
        (section("<!here> https://example.com"), [], []),
        (section("@here example.com", "mrkdwn"), ["here"], ["example.com"]),
        (section("@here example.com", "mrkdwn", verbatim=True), [], []),
        (
            section("<@U1> <http://a.example|b>", "mrkdwn", verbatim=True),
            ["U1"],
            ["http://a.example"],
        ),
    ],
)
def test_mentions_and_links_are_live_only_in_mrkdwn(slack, web, user, block, mentions, links):
    web.chat_postMessage(channel=user.id, text="&lt;!channel&gt;", blocks=[block])
    [message] = slack.direct_messages(user)
    assert (message.mentions, message.links, message.unfurls) == (mentions, links, links)


def test_what_the_fake_does_not_model_is_refused(web, user):
    post = {"channel": user.id, "text": "Refund"}
    assert refusal(web.chat_postMessage, **post, thread_ts="1.2") == "invalid_arguments"
    assert refusal(web.chat_postEphemeral, **post, user=user.id) == "unknown_method"


def test_blocks_that_each_fit_can_be_too_long_together(web, user):
    post = {"channel": user.id, "text": "Refund", "blocks": [section("x" * 3000)] * 5}
    assert refusal(web.chat_postMessage, **post) == "msg_blocks_too_long"


def test_an_update_needs_the_real_channel_and_cannot_stop_unfurling(slack, web, user):
    post = {"text": "https://example.com", "unfurl_links": False, "unfurl_media": False}
    sent = web.chat_postMessage(channel=user.id, **post)
    assert slack.direct_messages(user)[0].unfurls == []
    assert refusal(web.chat_update, channel=user.id, ts=sent["ts"], **post) == "channel_not_found"
    web.chat_update(channel=sent["channel"], ts=sent["ts"], **post)
    assert slack.direct_messages(user)[0].unfurls == ["https://example.com"]


def test_a_channel_takes_a_short_burst_and_then_one_post_a_second(slack, web, user):
    post = {"channel": user.id, "text": "Refund"}
    for _ in range(5):
        web.chat_postMessage(**post)
    with pytest.raises(SlackApiError) as raised:
        web.chat_postMessage(**post)
    assert raised.value.response.status_code == 429
    assert web.chat_postMessage(channel=slack.add_channel("finance").id, text="Refund")["ok"]
    slack.clock.advance(int(raised.value.response.headers["Retry-After"]))
    assert web.chat_postMessage(**post)["ok"]
    assert refusal(web.chat_postMessage, **post) == "ratelimited"


def test_a_fault_stops_the_work_unless_it_only_drops_or_delays_the_answer(slack, web, user):
    post = {"channel": user.id, "text": "Refund"}
    for fault, status in [(Down(), 503), (RateLimited(), 429), (Error("fatal_error"), 200)]:
        slack.faults["*"] = fault
        with pytest.raises(SlackApiError) as raised:
            web.chat_postMessage(**post)
        assert raised.value.response.status_code == status
    slack.faults["*"] = Dropped()
    with pytest.raises(ConnectionError):
        web.chat_postMessage(**post)
    hang = slack.faults["*"] = Hang()
    with ThreadPoolExecutor() as pool:
        pool.submit(web.chat_postMessage, **post)
        assert hang.reached.wait(30)
        before = len(slack.direct_messages(user))
        hang.release()
    assert (before, len(slack.direct_messages(user)), slack.refused) == (1, 2, [])


def test_a_click_over_http_is_signed_and_a_late_answer_is_recorded(slack, user, message):
    class SlowApp(LoopbackServer):
        def answer(self, request):
            self.request = request
            slack.clock.advance(3.1)
            return Reply(200)

    with SlowApp() as app:
        slack.request_url = app.origin
        ack = slack.click(user, message, "Approve")
    body, headers = app.request.body, app.request.headers
    assert SignatureVerifier(slack.signing_secret).is_valid_request(body, headers)
    assert json.loads(parse_qs(body.decode())["payload"][0])["actions"][0]["value"] == "7"
    assert slack.missed == [ack]


def test_a_trigger_opens_one_valid_dialog_within_three_seconds(slack, web, user, message):
    first, second = (slack.click(user, message, "Approve").payload["trigger_id"] for _ in range(2))
    no_submit = {key: value for key, value in MODAL.items() if key != "submit"}
    for view in [no_submit, MODAL | {"title": plain("x" * 25)}]:
        assert refusal(web.views_open, trigger_id=first, view=view) == "invalid_arguments"
    web.views_open(trigger_id=first, view=MODAL)
    assert refusal(web.views_open, trigger_id=first, view=MODAL) == "exchanged_trigger_id"
    slack.clock.advance(3.1)
    assert refusal(web.views_open, trigger_id=second, view=MODAL) == "expired_trigger_id"


def test_a_response_url_works_five_times_in_thirty_minutes(slack, user, message):
    first, second = (
        WebhookClient(slack.click(user, message, "Approve").payload["response_url"])
        for _ in range(2)
    )
    assert [first.send(text="No").status_code for _ in range(6)] == [200] * 5 + [404]
    assert len(slack.private_replies(user)) == 5
    second.send(text="Done", replace_original=True)
    assert [m.shown for m in slack.direct_messages(user)] == ["Done"]
    slack.clock.advance(30 * 60 + 1)
    assert second.send(text="Late").status_code == 404


def test_a_private_reply_is_for_one_person_and_is_not_sent_back_with_a_click(slack, web, user):
    other = slack.add_user("finance-2")
    channel = slack.add_channel("finance", user, other)
    web.chat_postMessage(channel=channel.id, text="Refund", blocks=[actions({})])
    click = slack.click(user, slack.messages(channel)[0], "Approve")
    WebhookClient(click.payload["response_url"]).send(text="Sure?", blocks=[actions({})])
    [reply] = slack.private_replies(user)
    assert "message" not in slack.click(user, reply, "Approve").payload
    assert (
        refusal(web.chat_update, channel=channel.id, ts=reply.ts, text="Hi") == "message_not_found"
    )
    with pytest.raises(Impossible):
        slack.click(other, reply, "Approve")


def test_a_dialog_follows_the_answer_of_the_app(slack, user, dialog):
    def submit(answer):
        slack.request_url = answer_with(answer)
        return slack.submit(user, slack.dialog(user), {"Reason": "Too much"})

    with pytest.raises(Impossible, match="Reason is required"):
        slack.submit(user, dialog)
    assert submit({"response_action": "errors", "errors": {"reason": "No"}}).errors
    assert not submit({"response_action": "errors", "errors": {"other": "No"}}).ok
    submit({"response_action": "update", "view": MODAL | {"title": plain("Again")}})
    assert slack.dialog(user).title == "Again"
    assert submit(None).payload["view"]["state"]["values"]["reason"]["text"]["value"] == "Too much"
    assert slack.dialog(user) is None


def test_the_sdk_answers_over_socket_mode_before_and_after_a_refresh(slack, web, user, dialog):
    def acknowledge(client, request):
        errors = {"response_action": "errors", "errors": {"reason": "No"}}
        client.send_socket_mode_response(SocketModeResponse(request.envelope_id, errors))

    slack.request_url = None
    client = SocketModeClient(slack.app_token, web_client=web, ping_interval=0.2)
    client.socket_mode_request_listeners.append(acknowledge)
    try:
        client.connect()
        for opened in (1, 2):
            slack.wait_for(lambda opened=opened: slack.sockets.opened >= opened)
            assert slack.submit(user, dialog, {"reason": "Why"}).errors == {"reason": "No"}
            if opened == 1:
                slack.sockets.refresh()
    finally:
        client.close()


def test_ten_connections_take_turns_and_one_more_is_refused(slack, web, user, message):
    slack.request_url, slack.patience = None, 0
    with ExitStack() as stack:
        sockets, greetings = [], []
        for _ in range(11):
            url = web.apps_connections_open(app_token=slack.app_token)["url"]
            sockets.append(stack.enter_context(connect(url, proxy=None)))
            greetings.append(json.loads(sockets[-1].recv(30))["type"])
        assert greetings == ["hello"] * 10 + ["disconnect"]
        for socket in sockets[:2]:
            ack = slack.click(user, message, "Approve")
            assert json.loads(socket.recv(30))["payload"] == ack.payload


def test_the_page_shows_text_as_text(slack, web, user):
    blocks = [section("<script>"), section("&lt;script&gt; <javascript:go()|*Go*>", "mrkdwn")]
    web.chat_postMessage(channel=user.id, text="Refund", blocks=blocks)
    page = httpx.get(slack.origin, trust_env=False).text
    assert page.count("&lt;script&gt;") == 2
    assert "<script" not in page.partition("<body")[2]
    assert "javascript:" not in page


def test_the_version_of_the_page_changes_only_with_what_it_shows(slack, web, message):
    def version():
        return re.search('data-version="(.+?)"', httpx.get(slack.origin, trust_env=False).text)[1]

    before = version()
    assert version() == before
    web.chat_update(channel=message.channel, ts=message.ts, text="Approved")
    assert version() != before


def test_a_button_on_the_page_sends_the_message_that_the_page_showed(slack, web, message):
    clicks = []
    slack.request_url = lambda body, _: clicks.append(body) or answer_with()()
    with httpx.Client(base_url=slack.origin, trust_env=False) as browser:
        [button] = re.findall(r'name="press" value="(.+?)"', browser.get("/").text)
        changed = {"text": "Changed", "blocks": [actions({"value": "8"})]}
        web.chat_update(channel=message.channel, ts=message.ts, **changed)
        assert browser.post("/", data={"press": button}).status_code == 303
    assert json.loads(parse_qs(clicks[0].decode())["payload"][0])["actions"][0]["value"] == "7"


def test_a_dialog_on_the_page_keeps_what_was_typed_when_the_app_refuses_it(slack, dialog):
    slack.request_url = answer_with({"response_action": "errors", "errors": {"reason": "Say more"}})
    with httpx.Client(base_url=slack.origin, trust_env=False) as browser:
        assert 'http-equiv="refresh"' not in browser.get("/").text
        form = {"submit": f"{dialog.id}.{dialog.hash}", "input:reason": "Too much"}
        page = browser.post("/", data=form).text
    assert "Say more" in page
    assert "Too much" in page
