import io

import pytest
from django.core.management import CommandError, call_command


@pytest.fixture
def erase(db):
    """`waypost erase`: what it prints, and its exit status. The log must verify afterwards."""

    def erase(*options, reason="A request to be forgotten."):
        out, status = io.StringIO(), 0
        try:
            call_command("erase", *options, f"--reason={reason}", stdout=out)
        except SystemExit as ending:
            status = ending.code
        except CommandError as error:
            return str(error), error.returncode
        call_command("verifyaudit", stdout=io.StringIO(), stderr=io.StringIO())
        return out.getvalue(), status

    return erase
