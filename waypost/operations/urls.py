"""The operators' routes. `admin_view` lets in only people with a role."""

from django.contrib import admin
from django.urls import path

from approvals.admin.first_run import get_started
from waypost.operations.audit.page import audit, download_seal
from waypost.operations.erasure.page import erase
from waypost.operations.find_run import find_run
from waypost.operations.insights.page import download_decisions, insights
from waypost.operations.metrics.exposition import Metrics
from waypost.operations.overview.page import overview
from waypost.operations.runbook import runbook
from waypost.operations.stuck.mending import mend
from waypost.operations.stuck.panel import panel

_staff = admin.site.admin_view

urlpatterns = [
    path("metrics", Metrics.as_view()),
    path("insights/decisions", download_decisions, name="insights-decisions"),
    path("insights", insights, name="insights"),
    path("admin/start/", _staff(get_started), name="get_started"),
    path("admin/overview/", _staff(overview), name="overview"),
    path("admin/stuck/", _staff(panel), name="stuck"),
    path("admin/stuck/mend/", _staff(mend), name="mend"),
    path("admin/audit/", _staff(audit), name="audit"),
    path("admin/audit/seal", _staff(download_seal), name="audit-seal"),
    path("admin/erase/", _staff(erase), name="erase"),
    path("admin/find/", _staff(find_run), name="find_run"),
    path("admin/runbook/", _staff(runbook), name="runbook"),
]
