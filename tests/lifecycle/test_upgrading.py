from datetime import timedelta

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from approvals import clock
from approvals.models import Approval
from tests.support import cast

ONE_STAGE = ("approvals", "0003_edits_revisions_and_forms")


@pytest.fixture
def migrate(transactional_db):
    def to(*targets):
        executor = MigrationExecutor(connection)
        executor.migrate(targets or executor.loader.graph.leaf_nodes())

    yield to
    to()


def test_an_approval_from_before_stages_keeps_its_level_and_is_decided(
    migrate, shop, reviewer, drain, time_machine
):
    cast.person("lead-1", "leads")
    rules = cast.policy(escalation=[("1h", "group:leads"), ("5h", "user:lead-1")])
    approval = shop.register(policy=rules)
    time_machine.move_to(clock.now() + timedelta(hours=2))
    drain()
    before = shop.read(approval)

    with connection.cursor() as cursor:
        # The old table has no room for events about accounts.
        cursor.execute("DELETE FROM approvals_event WHERE approval_id IS NULL")
    migrate(ONE_STAGE)
    migrate()

    assert Approval.objects.get().level == 1
    assert shop.read(approval) == before
    assert reviewer.vote(approval).json()["status"] == "approved"


def test_no_new_migration_locks_both_approvals_and_asks():
    """A vote reads them in one order and an inbox in the other, so one of those would deadlock."""
    for (app, name), migration in MigrationLoader(None).disk_migrations.items():
        if app == "approvals" and name >= "0030" and migration.atomic:
            altered = {getattr(each, "model_name", None) for each in migration.operations}
            assert not {"approval", "ask"} <= altered, name
