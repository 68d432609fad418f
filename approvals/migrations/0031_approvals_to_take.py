from django.db import migrations, models

from approvals.migration_operations import AddIndexWithoutLock

_QUEUED = models.Q(("take_by__isnull", False))


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("approvals", "0030_asks_to_take")]

    operations = [
        AddIndexWithoutLock(
            model_name="ask",
            index=models.Index(
                condition=_QUEUED, fields=["reviewer", "take_by", "approval"], name="ask_to_take"
            ),
        ),
        AddIndexWithoutLock(
            model_name="ask",
            index=models.Index(
                condition=_QUEUED,
                fields=["reviewer", "policy_name", "take_by", "approval"],
                name="ask_to_take_by_policy",
            ),
        ),
    ]
