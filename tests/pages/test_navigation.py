import re

import pytest

from tests.pages.reading import path, signed_in
from tests.support import cast

STAFF_AREAS = ["Inbox", "Insights", "Overview", "Stuck", "Runs", "Audit", "Manage"]


def areas(page):
    links = re.findall(r'<a class="bar-link" href="[^"]*"( aria-current="true")?>(\w+)<', page.text)
    return [label for _, label in links], [label for current, label in links if current]


@pytest.mark.parametrize("role", ["admin", "operator", "auditor"])
def test_every_page_offers_the_same_areas_and_marks_its_own(shop, reviewer_1, role):
    browser = signed_in(cast.person("staff-1", role=role))
    current = {
        "/": ["Inbox"],
        path(shop.register()): ["Inbox"],
        "/settings": [],
        "/insights": ["Insights"],
        "/admin/overview/": ["Overview"],
        "/admin/stuck/": ["Stuck"],
        "/admin/find/": ["Runs"],
        "/admin/runs/run/": ["Runs"],
        "/admin/audit/": ["Audit"],
        "/admin/": ["Manage"],
        "/admin/approvals/approval/": ["Manage"],
    }

    for url, label in current.items():
        page = browser.get(url)
        assert areas(page) == (STAFF_AREAS, label), url
        assert "Sign out" in page.text


def test_someone_without_a_role_is_offered_no_part_of_the_admin(reviewer_1):
    page = signed_in(reviewer_1).get("/")

    assert areas(page) == ([], [])
    assert "/admin/" not in page.text
