from django.db import migrations, models

from approvals.migration_operations import AddIndexWithoutLock


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("approvals", "0024_rules")]

    operations = [
        AddIndexWithoutLock(
            model_name="approval",
            index=models.Index(fields=["policy_name", "created_at"], name="approval_of_policy"),
        ),
    ]
