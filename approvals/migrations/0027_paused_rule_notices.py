import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0026_rules_and_edits_by_age"),
    ]

    operations = [
        migrations.AddField(
            model_name="notice",
            name="rule_state",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="approvals.rulestate",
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
                ],
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="spend",
            index=models.Index(fields=["meter", "at", "id"], name="spend_of_meter"),
        ),
    ]
