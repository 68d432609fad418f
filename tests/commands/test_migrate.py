"""`waypost migrate` beside a running server."""

import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.models.signals import pre_migrate

from waypost.management.commands.migrate import ATTEMPTS

pytestmark = [pytest.mark.postgres, pytest.mark.django_db(transaction=True)]

DEADLOCK, NO_SUCH_TABLE = "40P01", "42P01"


@pytest.fixture
def errors():
    """Each attempt to migrate gets the next of these from PostgreSQL."""
    left = []

    def fail(**_):
        if left:
            with connection.cursor() as cursor:
                cursor.execute(f"DO $$ BEGIN RAISE SQLSTATE '{left.pop(0)}'; END $$")

    pre_migrate.connect(fail)
    yield left
    pre_migrate.disconnect(fail)


def test_after_a_deadlock_it_begins_again(errors, capsys):
    errors += [DEADLOCK, DEADLOCK]

    call_command("migrate")

    printed = capsys.readouterr()
    assert printed.err.count("begins again") == 2
    assert "No migrations to apply" in printed.out


@pytest.mark.parametrize("met", [[NO_SUCH_TABLE], [DEADLOCK] * ATTEMPTS])
def test_any_other_error_ends_it_and_so_do_endless_deadlocks(errors, met):
    errors += [*met, DEADLOCK]

    with pytest.raises(DatabaseError):
        call_command("migrate", verbosity=0)

    assert errors == [DEADLOCK]
