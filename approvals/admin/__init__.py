"""Django's admin: people, groups, services, policies and channels. Approvals are only read."""

from importlib import import_module

from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django.contrib import admin
from django.contrib.auth.models import Group as PermissionGroup

from approvals.admin import (
    approvals,
    delegations,
    deliveries,
    groups,
    notices,
    people,
    policies,
    services,
    tokens,
)

__all__ = [
    "approvals",
    "delegations",
    "deliveries",
    "groups",
    "notices",
    "people",
    "policies",
    "services",
    "tokens",
]

admin.site.site_header = admin.site.site_title = "Waypost"
admin.site.index_title = "Manage"
admin.site.site_url = None

# Roles take the place of Django's groups, and a person's email and company account are on their
# own page. The provider comes from the settings.
# These apps register their models after this one, unless they are imported first.
import_module("django.contrib.auth.admin")
import_module("allauth.account.admin")
import_module("allauth.socialaccount.admin")
admin.site.unregister([PermissionGroup, EmailAddress, SocialAccount, SocialApp, SocialToken])
