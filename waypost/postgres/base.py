"""Django's backend, on a pool.

A thread takes a connection at its first query. `close_old_connections()`, which Django calls at
the end of a request, gives it back for reuse. `connection.close()` really closes it.
"""

from functools import partial
from typing import Any

from django.conf import settings
from django.db.backends.postgresql import base, operations

from approvals.sql.statements import read_times_in_c
from runs.connections import in_a_step, off_the_clock
from waypost.postgres.pool import Loan, Pool
from waypost.postgres.sessions import OnSilence, Session

# By their size and what they connect with.
_pools: dict[tuple[Any, ...], Pool] = {}


class DatabaseOperations(operations.DatabaseOperations):
    def last_executed_query(self, cursor: Any, sql: str, params: Any) -> str:
        """For Django's log of queries. psycopg keeps no text of a statement that was prepared."""
        return super().last_executed_query(cursor, sql, params) or sql


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations
    _borrowed: tuple[Pool, Loan] | None = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Session | None:
        size = settings.WAYPOST_DB_CONNECTIONS
        key = (size, *conn_params.items())
        pool = _pools.get(key) or _pools.setdefault(
            key, Pool(size, partial(Session.open, conn_params))
        )
        if in_a_step():
            with off_the_clock():
                loan = pool.take(for_a_step=True)
        else:
            loan = pool.take()
        self._borrowed = pool, loan
        return loan.session

    def init_connection_state(self) -> None:
        try:
            if self.connection.is_set_up:
                self.connection.discard_old_plans()
            else:
                super().init_connection_state()
                self.connection.set_up()
        except BaseException:
            self.close()
            raise

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        """Django begins a transaction by turning autocommit off."""
        super().set_autocommit(autocommit, *args, **kwargs)
        if not autocommit and self.connection.is_shared:
            try:
                with self.wrap_database_errors:
                    self.connection.set_up_transaction()
            except BaseException:
                self.close()
                raise

    def create_cursor(self, name: str | None = None) -> Any:
        return read_times_in_c(super().create_cursor(name))

    def chunked_cursor(self) -> Any:
        """Behind a pooler, a cursor on the server would not outlast its transaction."""
        self.close_if_health_check_failed()
        self.ensure_connection()
        if self.connection.is_shared and not self.in_atomic_block:
            return self.cursor()
        return super().chunked_cursor()

    def prepare_database(self) -> None:
        """`migrate` calls this. It may keep the server too busy to answer anyone else."""
        self.ensure_connection()
        self.connection.on_silence = OnSilence.WAIT

    def is_usable(self) -> bool:
        is_sound = self.connection and not self.errors_occurred and self.connection.is_at_rest()
        return is_sound or super().is_usable()

    def close_if_unusable_or_obsolete(self) -> None:
        super().close_if_unusable_or_obsolete()
        if self.connection is not None and not self.in_atomic_block:
            self.connection = None
            self._give_back()

    def close(self) -> None:
        super().close()
        self._give_back()

    def close_pool(self) -> None:
        for pool in list(_pools.values()):
            pool.close_idle()

    def _give_back(self) -> None:
        if self._borrowed:
            (pool, loan), self._borrowed = self._borrowed, None
            pool.give_back(loan)
