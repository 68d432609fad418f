import django.db.models.deletion
from django.db import migrations, models

import approvals.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0027_paused_rule_notices"),
    ]

    operations = [
        migrations.CreateModel(
            name="Use",
            fields=[
                (
                    "approval",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="use",
                        serialize=False,
                        to="approvals.approval",
                    ),
                ),
                ("redeemed_at", models.DateTimeField(null=True)),
                ("by", models.CharField(max_length=200, null=True)),
                ("reported_at", models.DateTimeField(null=True)),
                (
                    "result",
                    models.CharField(
                        choices=[("done", "Done"), ("failed", "Failed")], max_length=20, null=True
                    ),
                ),
                ("detail", models.TextField(null=True)),
                ("matches", models.BooleanField(null=True)),
                ("executed", approvals.models.fields.JSONTextField(null=True)),
                ("unapproved_at", models.DateTimeField(null=True)),
                ("handled_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="approval",
            name="valid_for",
            field=models.DurationField(null=True),
        ),
        migrations.AddIndex(
            model_name="use",
            index=models.Index(
                condition=models.Q(("handled_at", None), ("unapproved_at__isnull", False)),
                fields=["unapproved_at"],
                name="use_unapproved",
            ),
        ),
        migrations.AddConstraint(
            model_name="use",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("by__isnull", False), ("redeemed_at__isnull", False)),
                    models.Q(("by", None), ("redeemed_at", None), ("reported_at__isnull", False)),
                    _connector="OR",
                ),
                name="redeemed_or_reported",
            ),
        ),
    ]
