from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0029_runs_by_age")]

    operations = [
        migrations.AddField(
            model_name="ask", name="take_by", field=models.DateTimeField(null=True)
        ),
        migrations.AddField(
            model_name="ask", name="policy_name", field=models.CharField(max_length=150, null=True)
        ),
    ]
