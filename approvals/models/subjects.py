"""The index by which erasure finds what a subject is named in."""

from django.db import models

from approvals.subjects import LONGEST_SUBJECT


class SubjectLink(models.Model):
    """What it links to has its own list of subjects, which spares a query."""

    # As `approvals.subjects.spelling_of` gives it.
    subject = models.CharField(max_length=LONGEST_SUBJECT)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"Subject link {self.pk}"


class ApprovalSubject(SubjectLink):
    approval = models.ForeignKey("Approval", models.CASCADE, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["subject"], name="approval_by_subject")]
