from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0033_claims"),
    ]

    operations = [
        migrations.AddField(
            model_name="file",
            name="has_other_bytes",
            field=models.BooleanField(null=True),
        ),
    ]
