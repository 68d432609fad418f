"""Django's `sendtestemail`, which by itself succeeds in silence when no mail is set up."""

from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.core.management.commands import sendtestemail

from approvals.notices.mail import failure_of


class Command(sendtestemail.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.WAYPOST_SENDS_MAIL:
            raise CommandError("Nothing was sent, because EMAIL_URL is not set.")
        # Django's --admins and --managers name settings that Waypost leaves empty.
        if not any(options["email"]):
            raise CommandError("Nothing was sent. Give an address to send to.")
        try:
            super().handle(*args, **options)
        except OSError as error:
            raise CommandError(failure_of(error).error) from None
        except ValueError as error:
            raise CommandError(str(error)) from None
        self.stdout.write("The mail server has accepted the message.")
