"""The `waypost` command: Django's command line, with a wrong setting reported as one message."""

import gc
import os
import signal
import sys
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from waypost import database

# Their options decide settings, so they must run before Django has read any.
_SERVERS = {"serve", "demo"}
# On SQLite these migrate, and so work before the first `serve`.
_NEED_TABLES = {
    *("adduser", "addtoken", "addservice", "grant", "loadpolicies", "doctor", "exportaudit"),
    *("createsuperuser", "changepassword", "loaddata", "exportdecisions", "replaypolicy"),
    *("sealaudit", "verifyaudit", "erase"),
}
# These take the tables as they find them.
_NEED_DATABASE = {"migrate", "showmigrations", "dumpdata", "backup"}
_NEED_DATA = {
    *("doctor", "exportaudit", "exportdecisions", "replaypolicy", "backup"),
    *("sealaudit", "verifyaudit", "erase"),
}
# What these print may be long, and `| head` should end them quietly.
_PRINT_LISTS = {"doctor", "exportaudit", "exportdecisions", "replaypolicy"}

_USAGE = """\
Waypost: where an AI agent's run waits for a person.

  waypost demo             Try it: decide an agent's refund, and check the record
  waypost serve            Run the server
  waypost adduser          Add a person
  waypost addservice       Add a service, and print its token
  waypost grant            Add grants or limits to a service
  waypost addtoken         Print a new token for a person or a service
  waypost loadpolicies     Load named policies from YAML or JSON
  waypost replaypolicy     Try the rules in a file on what people decided
  waypost slackmanifest    Print the manifest of the Slack app
  waypost doctor           List what is stuck, and why
  waypost exportaudit      Write the audit trail as CSV or JSON lines
  waypost exportdecisions  Write what was decided, with drafts and edits
  waypost sealaudit        Seal the audit trail, and print the seal
  waypost verifyaudit      Check that the record has not been tampered with
  waypost erase            Erase the content of approvals and runs
  waypost backup           Copy the SQLite database and the attachments

`waypost COMMAND --help` gives a command's options. `waypost help` also lists Django's commands."""


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "waypost.settings")
    if isinstance(sys.stdout, TextIOWrapper):
        # A name that the terminal cannot show must not fail a command that has done its work.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run(["waypost", *sys.argv[1:]])
    except ImproperlyConfigured as error:
        sys.exit(f"waypost: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _run(argv: list[str]) -> None:
    match argv[1:]:
        case [] | ["--help" | "-h"]:
            print(_USAGE)
        case ["--version" | "version"]:
            print(version("waypost"))
        case [name, *_] if name in _SERVERS:
            import_module(f"waypost.management.commands.{name}").Command().run_from_argv(argv)
        case [name, *options]:
            django.setup()
            # Searching what is loaded for garbage, at exit, is a third of a short command's time.
            gc.freeze()
            wants_help = {"--help", "-h"} & set(options)
            if name in _PRINT_LISTS:
                signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            if name in _NEED_DATA and not wants_help:
                database.refuse_empty()
            if name in _NEED_TABLES and not wants_help:
                database.prepare()
            elif name in _NEED_DATABASE and not wants_help:
                database.check_reachable()
            execute_from_command_line(argv)
