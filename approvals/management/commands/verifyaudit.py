"""`waypost verifyaudit`"""

import json
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from time import monotonic
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from waypost_client.proof import evidence
from waypost_client.proof.keys import SealKeys, seal_keys
from waypost_client.proof.seals import Seal, seals_in
from waypost_client.proof.summaries import escaped
from waypost_client.proof.texts import text_of

from approvals.audit import keys
from approvals.audit.verifier import Kind, Verifier, begun

_LARGEST_FILE = 16 * 1024 * 1024
# Between two reports of progress: on a terminal, and in a file.
_REDRAW_SECONDS, _REPORT_SECONDS = 0.2, 5


class Command(BaseCommand):
    help = (
        "Check that the audit log, the approvals and the votes agree with each other and with each "
        "seal. It changes nothing, and exits with 1 if they do not."
    )
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--seal",
            action="extend",
            nargs="+",
            default=[],
            type=Path,
            metavar="FILE",
            help="A seal that was kept outside the database, or any text that has seals in it.",
        )
        parser.add_argument(
            "--keys",
            type=Path,
            metavar="FILE",
            help="A saved /.well-known/jwks.json, for keys that are no longer listed.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        held = [(str(path), seal) for path in options["seal"] for seal in self._seals(Path(path))]
        public = {**_keys(options["keys"]), **keys.public_seal_keys()}
        self._reported_at, self._shown = monotonic(), ""
        verifier, found = Verifier(held, public, self._show_progress), Counter[Kind]()
        for finding in verifier.findings():
            found[finding.kind] += 1
            self._redraw("")
            # It may quote a damaged row, which must not be able to forge a line of the report.
            self.stdout.write(f"{finding.kind.value}: {escaped(finding.text)}")
        self._redraw("")
        self._sum_up(verifier, len(held))
        if found[Kind.FAULT]:
            raise CommandError(f"The check failed. Faults: {found[Kind.FAULT]:,}.")
        if found[Kind.UNCHECKED]:
            raise CommandError(
                "No fault was found, but some signatures could not be checked. List the old secret "
                "in WAYPOST_SIGNING_KEYS, or give its public keys with --keys. With SQLite, the "
                "secret is in the file secret-key, in the data folder that the database came from."
            )
        self.stdout.write("The record agrees.")

    def _seals(self, path: Path) -> list[Seal]:
        # All that matters in a seal is ASCII.
        text = text_of(_read(path), errors="replace")
        if not (seals := list(dict.fromkeys(seals_in(text)))):
            raise CommandError(f"{path} has no whole seal in it. `waypost sealaudit` prints one.")
        if evidence.FORMAT in text:
            only = f"Only the seal in {path} is checked here. `waypost-verify` checks evidence."
            self.stdout.write(f"{Kind.NOTE.value}: {only}")
        return seals

    def _sum_up(self, verifier: Verifier, held: int) -> None:
        counts, seal = verifier.counts, verifier.seal
        lines = {
            "Log begun": begun(seal) if seal else "no seal is stored",
            "Events sealed": f"{counts['events']:,}",
            "Events not yet sealed": f"{counts['unsealed']:,}",
            "Approvals": f"{counts['approvals']:,}",
            "Erasures": f"{counts['erasures']:,}",
            "Prunings": f"{counts['prunings']:,}",
            "Seals that agree": f"{counts['seals']:,} of {held:,}"
            if held
            else "none given. Only an earlier seal shows a log that was replaced or rolled back",
        }
        for name, value in lines.items():
            self.stdout.write(f"{f'{name}:':23}{value}")

    def _show_progress(self, noun: str, count: int) -> None:
        is_watched, text = self.stderr.isatty(), f"Checked {noun}: {count:,}"
        if monotonic() - self._reported_at < (_REDRAW_SECONDS if is_watched else _REPORT_SECONDS):
            return
        self._reported_at = monotonic()
        if is_watched:
            self._redraw(text)
        else:
            self.stderr.write(text, str)

    def _redraw(self, text: str) -> None:
        if text or self._shown:
            self.stderr.write(f"\r{' ' * len(self._shown)}\r{text}", str, ending="")
            self._shown = text


def _keys(path: Path | None) -> SealKeys:
    try:
        return seal_keys(json.loads(_read(path))) if path else {}
    except (ValueError, RecursionError):
        raise CommandError(f"{path} is not a set of keys, as /.well-known/jwks.json is.") from None


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > _LARGEST_FILE:
        raise CommandError(
            f"{path} is over 16 MB. Of a server's log, keep the lines that say \"log's seal\"."
        )
    return content
