import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import approvals.clock
import approvals.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0037_spends_by_approval"),
    ]

    operations = [
        migrations.AddField(
            model_name="service",
            name="scim",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Is your company's directory, and manages people and groups at /scim/v2. That is as strong as an admin, so it can do nothing else and have no other grant.",
                verbose_name="SCIM",
            ),
        ),
        migrations.CreateModel(
            name="DirectoryGroup",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=256)),
                ("name_key", models.CharField(max_length=64)),
                ("external_id", models.CharField(blank=True, max_length=256)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
                ("changed_at", models.DateTimeField(default=approvals.clock.now)),
                ("deleted_at", models.DateTimeField(null=True)),
                (
                    "group",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="directory_group",
                        to="approvals.group",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(fields=["external_id"], name="directorygroup_external_id"),
                    models.Index(fields=["name_key"], name="directorygroup_name"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.Case(models.When(deleted_at=None, then="name_key")),
                        name="one_directorygroup_for_a_name",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="DirectoryUser",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(max_length=256)),
                ("name_key", models.CharField(max_length=64)),
                ("external_id", models.CharField(blank=True, max_length=256)),
                ("created_at", models.DateTimeField(default=approvals.clock.now)),
                ("changed_at", models.DateTimeField(default=approvals.clock.now)),
                ("deleted_at", models.DateTimeField(null=True)),
                ("attributes", approvals.models.fields.JSONTextField(default=dict)),
                ("deactivated_at", models.DateTimeField(null=True)),
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="directory_user",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(fields=["external_id"], name="directoryuser_external_id"),
                    models.Index(fields=["name_key"], name="directoryuser_name"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.Case(models.When(deleted_at=None, then="name_key")),
                        name="one_directoryuser_for_a_name",
                    )
                ],
            },
        ),
    ]
