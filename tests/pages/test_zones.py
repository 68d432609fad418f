import pytest

from approvals.models import Person
from tests.pages.reading import path, signed_in, words
from tests.support import cast


@pytest.fixture
def approval(shop, time_machine):
    time_machine.move_to("2030-07-01T23:30Z", tick=False)
    return shop.register()


@pytest.mark.parametrize(
    ("zone", "asked"),
    [
        ("", "1 Jul 2030, 23:30 UTC"),
        ("Europe/Paris", "2 Jul 2030, 01:30 CEST"),
        ("America/Sao_Paulo", "1 Jul 2030, 20:30 -03"),
    ],
)
def test_a_page_gives_its_times_in_the_readers_zone(approval, reviewer_1, zone, asked):
    Person.objects.update(time_zone=zone)

    assert asked in words(signed_in(reviewer_1).get(path(approval)))


@pytest.mark.parametrize(
    ("chosen", "browsers", "zone", "time"),
    [
        ("Europe/Paris", "Asia%2FTokyo", "Europe/Paris", "2030-07-02 01:30"),
        ("", "Asia%2FTokyo", "Asia/Tokyo", "2030-07-02 08:30"),
        ("", "..%2F..%2Fetc%2Fpasswd", "UTC", "2030-07-01 23:30"),
        ("", "", "UTC", "2030-07-01 23:30"),
    ],
)
def test_the_admin_uses_the_chosen_zone_or_else_the_browsers(
    approval, chosen, browsers, zone, time
):
    admin = signed_in(cast.person("admin-1", role="admin"))
    admin.cookies["zone"] = browsers
    Person.objects.update(time_zone=chosen)

    page = words(admin.get("/admin/approvals/approval/"))

    assert time in page
    assert f"Times are in {zone}." in page
