import pytest

from approvals.models import Approval, Person
from tests.pages.reading import signed_in
from tests.support import cast


@pytest.fixture
def found(db):
    browser = signed_in(cast.person("admin-1", role="admin"))

    def search(kind, typed):
        page = browser.get(f"/admin/approvals/{kind}/", {"q": typed})
        return list(page.context["cl"].result_list)

    return search


def test_an_approval_is_found_as_people_write_of_it(found, shop, reviewer_1):
    for number in (1042, 1043):
        shop.post("/approvals", {"key": f"k{number}", "title": f"Refund {number}", "draft": "?"})
    wanted = Approval.objects.get(key="k1042")
    link = f"https://waypost.example.com{wanted.get_absolute_url()}?tab=all"

    for typed in ("#1042", "“refund 1042”", link, str(wanted.pk)):
        assert found("approval", typed) == [wanted], typed


def test_a_person_is_found_without_their_accents(found):
    person = cast.person("finance-1")
    Person.objects.filter(pk=person.pk).update(name="Trésorier")

    assert found("person", "tresorier") == [person]
