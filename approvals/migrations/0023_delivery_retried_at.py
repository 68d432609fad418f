from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0022_first_givers_and_former_addresses"),
    ]

    operations = [
        migrations.AddField(
            model_name="delivery",
            name="retried_at",
            field=models.DateTimeField(null=True),
        ),
    ]
