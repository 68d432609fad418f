import django.db.models.deletion
from django.db import migrations, models

import approvals.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0035_log"),
    ]

    operations = [
        migrations.CreateModel(
            name="ApprovalSubject",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.CharField(max_length=200)),
            ],
        ),
        migrations.AddField(
            model_name="approval",
            name="subjects",
            field=approvals.models.fields.JSONTextField(null=True),
        ),
        migrations.AddField(
            model_name="approvalsubject",
            name="approval",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="approvals.approval",
            ),
        ),
        migrations.AddIndex(
            model_name="approvalsubject",
            index=models.Index(fields=["subject"], name="approval_by_subject"),
        ),
    ]
