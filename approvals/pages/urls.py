"""The inbox's routes."""

from django.urls import path

from approvals import converters  # noqa: F401
from approvals.pages import views
from approvals.pages.settings.views import settings

urlpatterns = [
    path("", views.inbox, name="inbox"),
    path("live", views.live, name="live"),
    path("take", views.take, name="take"),
    path("bulk", views.in_bulk, name="bulk"),
    path("approvals/<hex:id>", views.approval, name="approval"),
    path("approvals/<hex:id>/live", views.live, name="live"),
    path("approvals/<hex:id>/news", views.news, name="news"),
    path("approvals/<hex:id>/evidence", views.evidence, name="evidence"),
    path("approvals/<hex:id>/receipt", views.receipt, name="receipt"),
    path("approvals/<hex:id>/files/<hex:file_id>", views.attachment, name="attachment"),
    path(
        "approvals/<hex:id>/files/<hex:file_id>/pages/<int:page>",
        views.attachment,
        name="attachment-page",
    ),
    path("settings", settings, name="settings"),
]
