"""`waypost adduser`"""

import sys
from argparse import ArgumentParser
from difflib import get_close_matches
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from approvals.access import company_accounts, people
from approvals.documents import fold
from approvals.management.base import SetupCommand
from approvals.models import Group, Role


class Command(SetupCommand):
    help = "Create a person, and any of their groups that does not exist."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", metavar="NAME", help="Their username, which never changes.")
        parser.add_argument("--email", required=True)
        parser.add_argument("--full-name", default="", help="How pages and decisions name them.")
        parser.add_argument("--group", action="append", default=[], help="May be repeated.")
        parser.add_argument(
            "--role", type=fold, choices=Role.values, help="No role grants a vote: groups do."
        )
        parser.add_argument(
            "--password-stdin",
            action="store_true",
            help="Read their password from standard input, instead of printing a link to set one.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["password_stdin"] and not settings.WAYPOST_PASSWORD_SIGN_IN:
            raise CommandError("Password sign-in is off, so leave out --password-stdin.")
        # Stripped, as the sign-in form strips it.
        password = sys.stdin.readline().strip() if options["password_stdin"] else None
        known = list(Group.objects.values_list("name", flat=True))
        person = people.add_person(
            options["username"],
            options["email"],
            name=options["full_name"],
            groups=options["group"],
            role=options["role"] or "",
            password=password,
            by=self.actor,
        )
        for group in person.groups.exclude(name__in=known):
            near = get_close_matches(group.name, known, n=1)
            hint = (
                f" Did you mean {near[0]!r}? The admin changes a person's groups." if near else ""
            )
            self.stderr.write(f"Created the group {group.name!r}, which did not exist.{hint}")
        said = [f"Added {person.username}."]
        if company_accounts.are_in_use():
            said.append(company_accounts.directions(person))
        if password is None and settings.WAYPOST_PASSWORD_SIGN_IN:
            link = people.make_password_link(person, by=self.actor)
            said.append(f"This link sets their password, once:\n{link}")
        self.stdout.write(" ".join(said))
