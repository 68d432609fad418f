import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import approvals.clock


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0038_directory"),
    ]

    operations = [
        migrations.CreateModel(
            name="SlackAccount",
            fields=[
                ("lease_token", models.UUIDField(editable=False, null=True)),
                ("crashes", models.PositiveIntegerField(default=0, editable=False)),
                ("failures", models.PositiveIntegerField(default=0, editable=False)),
                ("failing_since", models.DateTimeField(editable=False, null=True)),
                ("last_error", models.TextField(editable=False, null=True)),
                ("due_at", models.DateTimeField(default=approvals.clock.now, editable=False)),
                ("rested_at", models.DateTimeField(default=approvals.clock.now, editable=False)),
                (
                    "last_sent_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last sent"),
                ),
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="slack_account",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "user_id",
                    models.CharField(
                        editable=False,
                        max_length=40,
                        null=True,
                        unique=True,
                        verbose_name="Slack id",
                    ),
                ),
                ("conversation", models.CharField(editable=False, max_length=40, null=True)),
                ("obstacle", models.TextField(editable=False, null=True)),
                ("checked_at", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "verbose_name": "Slack account",
            },
        ),
        migrations.CreateModel(
            name="SlackMessage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField(editable=False, null=True)),
                ("lease_token", models.UUIDField(editable=False, null=True)),
                ("crashes", models.PositiveIntegerField(default=0, editable=False)),
                ("failures", models.PositiveIntegerField(default=0, editable=False)),
                ("failing_since", models.DateTimeField(editable=False, null=True)),
                ("last_error", models.TextField(editable=False, null=True)),
                ("user_id", models.CharField(max_length=40, null=True)),
                ("conversation", models.CharField(max_length=40)),
                ("ts", models.CharField(max_length=40)),
                ("left_out", models.PositiveIntegerField(default=0)),
                ("draft_hash", models.CharField(blank=True, max_length=71)),
                ("shown", models.CharField(max_length=71)),
                ("changes", models.PositiveIntegerField(default=0)),
            ],
            options={
                "verbose_name": "Slack message",
            },
        ),
        migrations.AddField(
            model_name="channel",
            name="slack_channel",
            field=models.CharField(editable=False, max_length=40, null=True),
        ),
        migrations.AddField(
            model_name="person",
            name="notices_by",
            field=models.CharField(
                choices=[("both", "Mail and Slack"), ("mail", "Mail"), ("slack", "Slack")],
                db_default="both",
                default="both",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="notice",
            name="reason",
            field=models.CharField(
                choices=[
                    ("ended", "Ended"),
                    ("handed_over", "Handed Over"),
                    ("commented", "Commented"),
                    ("asked_again", "Asked Again"),
                    ("escalated", "Escalated"),
                    ("asked", "Asked"),
                    ("reminded", "Reminded"),
                    ("password_link", "Password Link"),
                    ("stand_in", "Stand In"),
                    ("rule_paused", "Rule Paused"),
                    ("changed", "Changed"),
                ],
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="occasion",
            name="reason",
            field=models.CharField(
                choices=[
                    ("ended", "Ended"),
                    ("handed_over", "Handed Over"),
                    ("commented", "Commented"),
                    ("asked_again", "Asked Again"),
                    ("escalated", "Escalated"),
                    ("asked", "Asked"),
                    ("reminded", "Reminded"),
                    ("password_link", "Password Link"),
                    ("stand_in", "Stand In"),
                    ("rule_paused", "Rule Paused"),
                    ("changed", "Changed"),
                ],
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="notice",
            name="slack_account",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="notices",
                to="approvals.slackaccount",
            ),
        ),
        migrations.AddField(
            model_name="slackmessage",
            name="account",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="approvals.slackaccount",
            ),
        ),
        migrations.AddField(
            model_name="notice",
            name="slack_message",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="notices",
                to="approvals.slackmessage",
            ),
        ),
        migrations.AddIndex(
            model_name="slackmessage",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["due_at"],
                name="slack_message_due",
            ),
        ),
        migrations.AddIndex(
            model_name="slackmessage",
            index=models.Index(fields=["conversation", "ts"], name="slack_message_by_place"),
        ),
    ]
