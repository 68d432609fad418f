from django.db import migrations, models

from approvals.migration_operations import AddIndexWithoutLock

_CLAIMABLE = models.Q(("status", "pending"), ("claim_for__isnull", False))


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("approvals", "0030_claims")]

    operations = [
        AddIndexWithoutLock(
            model_name="approval",
            index=models.Index(
                condition=_CLAIMABLE,
                fields=["status", "deadline_at", "id"],
                name="approval_to_take",
            ),
        ),
        AddIndexWithoutLock(
            model_name="approval",
            index=models.Index(
                condition=_CLAIMABLE,
                fields=["policy_name", "status", "deadline_at", "id"],
                name="approval_to_take_by_policy",
            ),
        ),
    ]
