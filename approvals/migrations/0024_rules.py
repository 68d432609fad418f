import django.db.models.deletion
from django.db import migrations, models

import approvals.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0023_delivery_retried_at"),
    ]

    operations = [
        migrations.CreateModel(
            name="RuleState",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("policy_name", models.CharField(max_length=150)),
                ("rule", models.CharField(max_length=60)),
                ("disagreements", models.PositiveIntegerField(default=0)),
                ("paused_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Spend",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("meter", models.CharField(max_length=32)),
                ("account", models.CharField(max_length=32)),
                ("at", models.DateTimeField()),
                ("before", models.TextField()),
                ("after", models.TextField()),
                ("approval_id", models.UUIDField()),
            ],
        ),
        migrations.CreateModel(
            name="SpotCheck",
            fields=[
                (
                    "approval",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="spot_check",
                        serialize=False,
                        to="approvals.approval",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("agreed", "Agreed"),
                            ("disagreed", "Disagreed"),
                            ("lapsed", "Lapsed"),
                        ],
                        default="waiting",
                        max_length=20,
                    ),
                ),
                ("lapses_at", models.DateTimeField()),
                ("actor", approvals.models.fields.JSONTextField(null=True)),
                ("comment", models.TextField(default="")),
                ("answered_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="approval",
            name="rule",
            field=models.CharField(max_length=60, null=True),
        ),
        migrations.AddField(
            model_name="vote",
            name="reason",
            field=models.CharField(max_length=60, null=True),
        ),
        migrations.AddConstraint(
            model_name="rulestate",
            constraint=models.UniqueConstraint(
                fields=("policy_name", "rule"), name="one_state_for_a_rule"
            ),
        ),
        migrations.AddIndex(
            model_name="spend",
            index=models.Index(fields=["account", "at", "id"], name="spend_of_account"),
        ),
        migrations.AddIndex(
            model_name="spend",
            index=models.Index(fields=["at"], name="spend_by_time"),
        ),
        migrations.AddIndex(
            model_name="spotcheck",
            index=models.Index(fields=["status", "lapses_at"], name="spot_check_by_status"),
        ),
    ]
