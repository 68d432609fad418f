"""Not keeping a database connection, which a vote may need, while waiting for something else."""

from django.db import close_old_connections, connection


def give_connection_back() -> None:
    """Inside a transaction it does nothing."""
    if not connection.in_atomic_block:
        close_old_connections()
