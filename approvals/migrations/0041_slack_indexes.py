from django.db import migrations, models

from approvals.migration_operations import AddIndexWithoutLock


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("approvals", "0040_slack_notices")]

    operations = [
        AddIndexWithoutLock(
            model_name="notice",
            index=models.Index(
                condition=models.Q(("slack_account__isnull", False)),
                fields=["status", "slack_account"],
                name="notice_by_slack_account",
            ),
        ),
        AddIndexWithoutLock(
            model_name="notice",
            index=models.Index(
                condition=models.Q(("slack_message__isnull", False)),
                fields=["slack_message"],
                name="notice_by_slack_message",
            ),
        ),
    ]
