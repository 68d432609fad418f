import pytest

from approvals import clock
from approvals.access import people
from approvals.models import Delegation, Person
from tests.admin.staff import history, list_of
from tests.pages.reading import can_vote, path, signed_in, words
from tests.support import cast


@pytest.fixture(autouse=True)
def _in_spring(time_machine):
    time_machine.move_to("2030-03-27T12:00Z", tick=False)


@pytest.fixture
def deputy(db):
    return cast.person("deputy-1")


@pytest.fixture
def absence(reviewer_1, deputy):
    return {"person": reviewer_1.pk, "delegate": deputy.pk, "ends_at": "2030-04-01T17:00"}


def test_an_admin_names_a_stand_in_and_ends_it(admin, absence, shop, deputy, reviewer_1):
    page, theirs = path(shop.register()), signed_in(deputy)

    admin.add(Delegation, **absence)
    assert can_vote(theirs.get(page))
    assert "Ended 1 delegation." in words(admin.act("end", Delegation.objects.get()))

    assert theirs.get(page).status_code == 404
    assert history(reviewer_1) == [
        (
            "admin-1",
            f"{done} deputy-1 as stand-in from 2030-03-27 12:00 UTC to 2030-04-01 17:00 UTC.",
        )
        for done in ("Named", "Removed")
    ]


def test_neither_an_admin_nor_an_operator_gives_themselves_a_vote(admin, operator, absence):
    own = admin.add(Delegation, **{**absence, "delegate": admin.person.pk})
    other = operator.post(f"{list_of(Delegation)}add/", {**absence, "delegate": operator.person.pk})

    assert "You cannot name yourself" in words(own)
    assert other.status_code == 403
    assert not Delegation.objects.exists()


def test_an_admin_cannot_take_over_a_delegation_that_exists(admin, absence, deputy):
    admin.add(Delegation, **absence)
    url = f"{list_of(Delegation)}{Delegation.objects.get().pk}/change/"

    assert admin.post(url, {**absence, "delegate": admin.person.pk}).status_code == 403
    assert Delegation.objects.get().delegate == deputy


def test_a_start_in_the_past_opens_nothing_that_has_ended(admin, absence):
    admin.add(Delegation, **absence, starts_at="2029-12-01 00:00")

    assert Delegation.objects.get().starts_at == clock.now()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"ends_at": "04/05/2030"}, "Write the time as"),
        ({"ends_at": "2030-03-01 00:00"}, "must not end before"),
        ({"ends_at": "9999-12-31T23:59-23:00"}, "a year at most"),
        ({"person": "9" * 30}, "Select a valid choice"),
        ({"delegate": ""}, "required"),
    ],
)
def test_a_wrong_delegation_is_refused_with_the_cause(admin, absence, changes, cause):
    assert cause in words(admin.add(Delegation, **{**absence, **changes}))
    assert not Delegation.objects.exists()


def test_overlapping_delegations_are_refused(admin, absence):
    admin.add(Delegation, **absence)

    assert "deputy-1 already stands in" in words(admin.add(Delegation, **absence))


def test_deactivation_ends_a_delegation_for_good(admin, absence, deputy):
    admin.add(Delegation, **absence)

    admin.confirm("deactivate", deputy)
    people.reactivate(Person.objects.get(pk=deputy.pk))

    assert not Delegation.objects.in_force(clock.now()).exists()
