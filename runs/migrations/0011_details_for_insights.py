from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0010_indexes_by_service"),
    ]

    operations = [
        migrations.AddField(
            model_name="bookmark",
            name="last_detailed",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AlterField(
            model_name="tally",
            name="detail",
            field=models.CharField(max_length=150),
        ),
    ]
