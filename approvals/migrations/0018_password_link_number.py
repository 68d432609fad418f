from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0017_indexes_by_service"),
    ]

    operations = [
        migrations.AddField(
            model_name="person",
            name="password_link_number",
            field=models.PositiveIntegerField(db_default=0, default=0, editable=False),
        ),
    ]
