"""The routes under /api/v1."""

from django.urls import path
from django.views.generic import TemplateView
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiJsonRenderer2
from drf_spectacular.views import SpectacularAPIView

from approvals import converters  # noqa: F401
from approvals.api import audit, claims, files, receipts, views

_schema = SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer2, OpenApiJsonRenderer])

urlpatterns = [
    path("approvals", views.Approvals.as_view()),
    path("approvals/take", claims.Take.as_view()),
    path("approvals/<hex:id>", views.OneApproval.as_view()),
    path("approvals/<hex:id>/votes", views.Votes.as_view()),
    path("approvals/<hex:id>/comments", views.Comments.as_view()),
    path("approvals/<hex:id>/checks", views.Checks.as_view()),
    path("approvals/<hex:id>/reassign", views.Reassign.as_view()),
    path("approvals/<hex:id>/claim", claims.Claim.as_view()),
    path("approvals/<hex:id>/events", views.Events.as_view()),
    path("approvals/<hex:id>/evidence", audit.Evidence.as_view()),
    path("approvals/<hex:id>/cancel", views.Cancel.as_view()),
    path("approvals/<hex:id>/redeem", views.Redeem.as_view()),
    path("approvals/<hex:id>/receipt", receipts.Receipt.as_view()),
    path("approvals/<hex:id>/ack", views.Ack.as_view()),
    path("approvals/<hex:id>/files/<hex:file_id>", files.Original.as_view()),
    path("files", files.Files.as_view()),
    path("audit/seal", audit.Seal.as_view()),
    path("schema", _schema, name="api-schema"),
    path("docs", TemplateView.as_view(template_name="api/docs.html"), name="api-docs"),
]
