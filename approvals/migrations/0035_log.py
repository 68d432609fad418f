from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0034_file_has_other_bytes"),
    ]

    operations = [
        migrations.CreateModel(
            name="Log",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False),
                ),
                ("seal", models.TextField()),
                ("sealed_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="approval",
            name="erased_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="tombstone",
            name="event_id",
            field=models.BigIntegerField(default=0),
        ),
        migrations.CreateModel(
            name="Leaf",
            fields=[
                ("position", models.BigIntegerField(primary_key=True, serialize=False)),
                ("event_id", models.BigIntegerField()),
                ("trail", models.UUIDField(null=True)),
                ("number", models.PositiveIntegerField()),
                ("facts", models.BinaryField()),
                ("data", models.BinaryField()),
                ("record", models.BinaryField(null=True)),
                ("salt", models.BinaryField(null=True)),
                ("hashes", models.BinaryField()),
            ],
            options={
                "verbose_name_plural": "leaves",
                "indexes": [
                    models.Index(
                        condition=models.Q(("trail__isnull", False)),
                        fields=["trail"],
                        name="leaf_of_trail",
                    )
                ],
            },
        ),
    ]
