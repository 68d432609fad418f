"""The routes of a run's page."""

from django.urls import path

from approvals import converters  # noqa: F401
from runs.pages import details, views
from runs.pages.fixes import CancelForm, RetryForm

urlpatterns = [
    path("runs/<hex:id>", views.run, name="run"),
    path("runs/<hex:id>/retry", views.fix, {"kind": RetryForm}, name="run_retry"),
    path("runs/<hex:id>/cancel", views.fix, {"kind": CancelForm}, name="run_cancel"),
    path("runs/<hex:id>/input", details.run_input, name="run_input"),
    path("runs/<hex:id>/steps/<int:number>", details.step, name="run_step"),
]
