from django.db import migrations, models

from approvals.migration_operations import AddIndexWithoutLock


class Migration(migrations.Migration):
    atomic = False

    dependencies = [("runs", "0011_details_for_insights")]

    operations = [
        AddIndexWithoutLock(
            model_name="run",
            index=models.Index(fields=["service", "created_at"], name="run_of_service"),
        ),
        AddIndexWithoutLock(
            model_name="run",
            index=models.Index(fields=["flow", "created_at"], name="run_of_flow"),
        ),
    ]
