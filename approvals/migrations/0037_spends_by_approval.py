from django.db import migrations, models

from approvals.migration_operations import AddIndexWithoutLock


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("approvals", "0036_subjects")]

    operations = [
        AddIndexWithoutLock(
            model_name="spend", index=models.Index(fields=["approval_id"], name="spend_of_approval")
        ),
    ]
