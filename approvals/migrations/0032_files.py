import uuid

import django.db.models.deletion
from django.db import migrations, models

import approvals.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0031_approvals_to_take"),
    ]

    operations = [
        migrations.CreateModel(
            name="File",
            fields=[
                ("due_at", models.DateTimeField(editable=False, null=True)),
                ("lease_token", models.UUIDField(editable=False, null=True)),
                ("crashes", models.PositiveIntegerField(default=0, editable=False)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=255)),
                ("size", models.PositiveIntegerField()),
                ("sha256", models.CharField(max_length=64)),
                ("type", models.CharField(max_length=100)),
                ("uploaded_at", models.DateTimeField()),
                ("is_stored", models.BooleanField(default=False)),
                ("is_attached", models.BooleanField(default=False)),
                ("is_discarded", models.BooleanField(default=False)),
                ("missing_since", models.DateTimeField(null=True)),
                ("failing_since", models.DateTimeField(null=True)),
                (
                    "service",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="files",
                        to="approvals.service",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="approval",
            name="attachments",
            field=approvals.models.fields.JSONTextField(null=True),
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "approval",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.approval",
                    ),
                ),
                (
                    "file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attachments",
                        to="approvals.file",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Preview",
            fields=[
                ("due_at", models.DateTimeField(editable=False, null=True)),
                ("lease_token", models.UUIDField(editable=False, null=True)),
                ("crashes", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "file",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="approvals.file",
                    ),
                ),
                ("result", approvals.models.fields.JSONTextField(null=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("failing_since", models.DateTimeField(null=True)),
                (
                    "service",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="approvals.service",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="file",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="file_due"
            ),
        ),
        migrations.AddIndex(
            model_name="file",
            index=models.Index(
                condition=models.Q(("is_discarded", False), ("is_attached", False)),
                fields=["service", "size"],
                name="file_unattached",
            ),
        ),
        migrations.AddIndex(
            model_name="file",
            index=models.Index(
                condition=models.Q(("missing_since__isnull", False)),
                fields=["missing_since"],
                name="file_missing",
            ),
        ),
        migrations.AddConstraint(
            model_name="file",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_discarded", False)),
                fields=("service", "sha256", "name"),
                name="a_file_is_kept_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="file",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("is_attached", False),
                    models.Q(("is_discarded", False), ("is_stored", True)),
                    _connector="OR",
                ),
                name="an_attached_file_is_kept",
            ),
        ),
        migrations.AddConstraint(
            model_name="attachment",
            constraint=models.UniqueConstraint(fields=("approval", "file"), name="attached_once"),
        ),
        migrations.AddIndex(
            model_name="preview",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="preview_due"
            ),
        ),
        migrations.AddIndex(
            model_name="preview",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)),
                fields=["service", "due_at"],
                name="preview_in_line",
            ),
        ),
    ]
