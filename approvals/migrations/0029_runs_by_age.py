from django.db import migrations, models

from approvals.migration_operations import AddIndexWithoutLock, RemoveIndexWithoutLock


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("approvals", "0028_uses")]

    operations = [
        AddIndexWithoutLock(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("run__isnull", False)),
                fields=["run", "created_at"],
                name="approval_of_run_by_age",
            ),
        ),
        RemoveIndexWithoutLock(model_name="approval", name="approval_of_run"),
    ]
