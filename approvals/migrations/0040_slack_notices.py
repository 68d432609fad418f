from django.db import migrations, models


class Migration(migrations.Migration):
    """By itself, so that only notices wait while PostgreSQL checks them, and no vote does."""

    dependencies = [("approvals", "0039_slack")]

    operations = [
        migrations.RemoveConstraint(
            model_name="notice",
            name="a_notice_has_one_recipient",
        ),
        migrations.AddConstraint(
            model_name="notice",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("channel", None), ("mailbox__isnull", False), ("slack_account", None)
                    ),
                    models.Q(
                        ("channel__isnull", False), ("mailbox", None), ("slack_account", None)
                    ),
                    models.Q(
                        ("channel", None), ("mailbox", None), ("slack_account__isnull", False)
                    ),
                    _connector="OR",
                ),
                name="a_notice_has_one_recipient",
            ),
        ),
    ]
