"""Forms that were sent, so that sending one again does nothing more."""

from django.db import models


class Submission(models.Model):
    # A digest of everything that was sent.
    name = models.CharField(max_length=64, primary_key=True)
    # A digest of the page that the form was on.
    page = models.CharField(max_length=64, db_index=True)
    sent_at = models.DateTimeField(db_index=True)
    is_answered = models.BooleanField(default=False)
    # Encrypted with a key that only the same submission can supply. It is soon erased.
    answer = models.BinaryField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["sent_at"],
                condition=models.Q(answer__isnull=False),
                name="submission_with_answer",
            )
        ]

    def __str__(self) -> str:
        return self.name
