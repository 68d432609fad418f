"""The two commands, as an auditor runs them."""

import io
from dataclasses import dataclass

from django.core.management import CommandError, call_command


@dataclass(frozen=True)
class Report:
    status: int
    # All that it printed, with its last words.
    text: str

    def lines(self, kind):
        start = f"{kind}: "
        return [
            each.removeprefix(start) for each in self.text.split("\n") if each.startswith(start)
        ]

    @property
    def faults(self):
        return self.lines("Fault")

    def value(self, name):
        [line] = self.lines(name)
        return line.strip()


def seal(*options):
    out = io.StringIO()
    call_command("sealaudit", *options, stdout=out)
    return out.getvalue()


def keep_seal(path):
    path.write_text(seal(), encoding="utf-8")
    return path


def verify(*seals, keys=None):
    out, options = io.StringIO(), [f"--seal={path}" for path in seals]
    try:
        call_command("verifyaudit", *options, keys=keys, stdout=out, stderr=io.StringIO())
    except CommandError as error:
        return Report(error.returncode, f"{out.getvalue()}{error}\n")
    return Report(0, out.getvalue())


def assert_agrees(*seals):
    report = verify(*seals)
    assert (report.status, report.faults) == (0, []), report.text
    return report
