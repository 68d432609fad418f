from django.db import migrations, models

from approvals.migration_operations import AddIndexWithoutLock


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("approvals", "0025_approvals_of_a_policy")]

    operations = [
        AddIndexWithoutLock(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("rule__isnull", False)),
                fields=["rule", "created_at"],
                name="approval_of_rule",
            ),
        ),
        AddIndexWithoutLock(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("edited_draft__isnull", False)),
                fields=["created_at"],
                name="approval_edited",
            ),
        ),
    ]
