from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0018_password_link_number"),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("name", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("page", models.CharField(db_index=True, max_length=64)),
                ("sent_at", models.DateTimeField(db_index=True)),
                ("is_answered", models.BooleanField(default=False)),
                ("answer", models.BinaryField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("answer__isnull", False)),
                        fields=["sent_at"],
                        name="submission_with_answer",
                    )
                ],
            },
        ),
    ]
