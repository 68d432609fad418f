from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0020_personal_notices")]

    operations = [
        migrations.AddField(
            model_name="ask",
            name="named_as",
            field=models.CharField(max_length=300, null=True),
        ),
        migrations.AddField(
            model_name="approval",
            name="givers",
            field=models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL),
        ),
    ]
