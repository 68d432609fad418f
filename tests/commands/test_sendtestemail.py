import pytest
from django.core.management import CommandError

from tests.support.installation import free_port

COMMAND = "sendtestemail you@example.com"


def test_it_says_that_the_mail_server_took_the_message(waypost, smtp):
    assert waypost(COMMAND).out == "The mail server has accepted the message.\n"
    assert [letter.recipients for letter in smtp.take()] == [["you@example.com"]]


def test_it_fails_if_no_mail_is_set_up(waypost, settings):
    settings.WAYPOST_SENDS_MAIL = False

    with pytest.raises(CommandError, match="Nothing was sent, because EMAIL_URL is not set"):
        waypost(COMMAND)


@pytest.mark.parametrize(
    ("given", "refusal"),
    [("--admins", "Give an address"), ("you@", r"Invalid address ['\"]you@['\"]")],
)
def test_it_fails_without_an_address_to_send_to(waypost, smtp, given, refusal):
    with pytest.raises(CommandError, match=refusal):
        waypost(f"sendtestemail {given}")


def test_it_gives_the_mail_server_s_refusal(waypost, smtp):
    smtp.refusals |= {"you@example.com": "550 No such user", "me@example.com": "550 No such user"}

    with pytest.raises(CommandError, match="The mail server refused the address: 550 No such user"):
        waypost(f"{COMMAND} me@example.com")


def test_it_names_the_setting_if_no_mail_server_answers(waypost, smtp, settings):
    settings.EMAIL_PORT = free_port()

    with pytest.raises(CommandError, match=r"Could not send through EMAIL_URL: .*refused"):
        waypost(COMMAND)
