"""Plain statements give what the ORM gives, and refuse what they cannot do."""

from copy import copy
from datetime import timedelta

import pytest
from django.apps import apps
from django.core.exceptions import FieldDoesNotExist
from django.db import DatabaseError, IntegrityError, connection, models, transaction
from django.db.models import F
from django.test.utils import isolate_apps

from approvals import clock, sql
from approvals.models import Approval, Group, Heartbeat, NamedPolicy, Person, Service
from approvals.models.services import ServiceWithGrants

AWKWARD = '50% of $1\'s "?" \\ %s; --'
TITLED = sql.Select(
    [sql.Instance(Approval), ServiceWithGrants(), sql.Instance(Person)],
    """
    FROM approvals_approval JOIN approvals_service ON approvals_service.id = service_id
    LEFT JOIN approvals_person ON approvals_person.id = assignee_id
    WHERE title IN ($1) AND approvals_approval.created_at < $2 AND title NOT LIKE '%never%'
    """,
)


def soon():
    return clock.now() + timedelta(hours=1)


def stored(row):
    return {field.name: getattr(row, field.attname) for field in row._meta.concrete_fields}


def groups(count):
    return [Group(name=f"{number:03} {AWKWARD}") for number in range(count)]


def stored_groups():
    """Without the one that a new installation has."""
    return Group.objects.exclude(name="reviewers")


def test_rows_come_back_as_the_orm_reads_them(shop, django_assert_num_queries):
    shop.register(title=AWKWARD, draft={"data": {"b": 1.50, "a": "\0"}})
    expected = Approval.objects.get()
    grants = expected.service.granted("webhook-origin")

    with django_assert_num_queries(1):
        [(approval, service, assignee)] = TITLED.rows([AWKWARD], soon())
        assert service.granted("webhook-origin") == grants != []

    assert (stored(approval), stored(service)) == (stored(expected), stored(expected.service))
    assert (approval.created_at.utcoffset(), assignee) == (timedelta(), None)


def test_a_service_may_have_no_grants(db):
    Service.objects.create(name="bare")
    [[service]] = sql.Select([ServiceWithGrants()], "FROM approvals_service").rows()
    assert service.granted("policy") == []


def test_each_call_has_its_own_values_and_lists_of_any_length(shop):
    for title in "abcde":
        shop.register(title=title)

    def titles(wanted, before):
        return "".join(sorted(approval.title for approval, *_ in TITLED.rows(list(wanted), before)))

    lists = ["a", "b", "", "ab", "abc", "bcde", "abcde"]
    assert [titles(each, soon()) for each in lists] == lists
    assert titles("abc", clock.now() - timedelta(hours=1)) == ""


@pytest.mark.parametrize("count", [1, 3, 200])
def test_new_rows_are_stored_in_order(db, count):
    sql.write(*groups(count))

    names = stored_groups().order_by("pk").values_list("name", flat=True)
    assert list(names) == [group.name for group in groups(count)]


@pytest.mark.parametrize("count", [2, 20])
def test_every_change_is_made_and_the_last_tells_its_keys(db, count):
    names, now = [f"queue-{number}" for number in range(count)], clock.now()
    sql.write(*(Heartbeat(queue=name, at=now) for name in names))
    later = {"at": soon()}

    changes = [sql.Change(Heartbeat, {"pk": name}, later) for name in names]
    assert sql.write(*groups(1), *changes) == [names[-1]]
    assert sql.write(sql.Change(Heartbeat, {"at": now}, later)) == []
    assert sql.write(sql.Change(Heartbeat, {"pk": []}, later)) == []
    assert sorted(sql.write(sql.Change(Heartbeat, {"pk": names}, later))) == sorted(names)
    assert stored_groups().count() == 1


@pytest.mark.parametrize("others", [0, 2, 200])
def test_a_keyed_row_learns_its_generated_key(db, others):
    keyed = Group(name="keyed")
    sql.write(*groups(others), keyed=keyed)
    assert Group.objects.get(pk=keyed.pk).name == "keyed"


def test_a_time_that_django_fills_in_is_stored(db):
    sql.write(keyed=(policy := NamedPolicy(name="new", rules={})))
    assert NamedPolicy.objects.get(pk=policy.pk).updated_at is not None


@isolate_apps("approvals")
def test_a_default_of_the_database_is_stored(transactional_db):
    class Sample(models.Model):  # noqa: DJ008
        size = models.IntegerField(db_default=7)

        class Meta:
            app_label = "approvals"

    with connection.schema_editor() as editor:
        editor.create_model(Sample)
    try:
        sql.write(Sample())
        sql.write(Sample(size=8))
        assert sorted(Sample.objects.values_list("size", flat=True)) == [7, 8]
    finally:
        with connection.schema_editor() as editor:
            editor.delete_model(Sample)


def test_lookups_expressions_and_a_save_of_the_models_own_are_refused(db):
    with pytest.raises(FieldDoesNotExist, match="at__lt"):
        sql.write(sql.Change(Heartbeat, {"at__lt": soon()}, {"at": soon()}))
    with pytest.raises(DatabaseError), transaction.atomic():
        sql.write(sql.Change(Heartbeat, {"pk": "timers"}, {"at": F("at")}))
    with pytest.raises(TypeError, match="Person has its own save"):
        sql.write(Person(username="reviewer-1"))


@pytest.mark.parametrize("count", [1, 200])
def test_a_write_outside_a_transaction_is_all_or_nothing(transactional_db, count):
    Heartbeat.objects.create(queue="taken", at=clock.now())

    with pytest.raises(IntegrityError):
        sql.write(*groups(count), Heartbeat(queue="taken", at=clock.now()))

    assert not stored_groups().exists()


def test_a_write_is_undone_with_its_transaction(transactional_db):
    with transaction.atomic():
        sql.write(*groups(1))
        transaction.set_rollback(True)
    assert not stored_groups().exists()


def test_a_statement_outlives_its_connection(transactional_db):
    sql.write(Group(name="before"))
    connection.close()
    sql.write(Group(name="after"))
    assert stored_groups().count() == 2


@pytest.mark.postgres
@pytest.mark.parametrize(("threshold", "is_prepared"), [(0, True), (None, False)])
def test_statements_are_prepared_unless_that_is_off(db, monkeypatch, threshold, is_prepared):
    connection.ensure_connection()
    monkeypatch.setattr(connection.connection, "prepare_threshold", threshold)
    text = f"SELECT $1 AS is_prepared_{is_prepared}"

    sql.Statement(text).run("a")

    with connection.cursor() as cursor:
        cursor.execute("SELECT statement FROM pg_prepared_statements")
        assert ((text,) in cursor.fetchall()) == is_prepared


HOT_MODELS = [model for model in apps.get_models() if issubclass(model, sql.HotModel)]


def as_django_makes_it(model, **given):
    row = model.__new__(model)
    models.Model.__init__(row, **given)
    return row


@pytest.mark.parametrize("model", HOT_MODELS)
def test_a_new_instance_has_the_defaults_that_django_gives(model, time_machine):
    time_machine.move_to(clock.now(), tick=False)
    ours, djangos, again = model(), as_django_makes_it(model), as_django_makes_it(model)

    assert vars(ours).keys() == vars(djangos).keys()
    assert ours._state.adding
    for name, value in stored(djangos).items():
        # Some, such as ids and secrets, are new each time.
        assert (stored(ours)[name] == value) == (stored(again)[name] == value), name
        if isinstance(value, dict | list):
            assert stored(ours)[name] is not stored(model())[name], name


def test_a_new_instance_takes_relations_and_refuses_unknown_fields():
    service = Service(id=7)
    approval = Approval(service=service, title="Refund")

    assert (approval.service_id, approval.title) == (7, "Refund")
    assert approval.service is service
    with pytest.raises(TypeError, match="titel"):
        Approval(titel="Refund")


def test_a_copy_changes_apart_from_its_original():
    approval = Approval(service=Service(id=7), title="Refund")
    other = copy(approval)
    assert (stored(other), other.service, other._state.adding) == (
        stored(approval),
        approval.service,
        True,
    )

    other.title, other.service, other._state.adding = "Other", Service(id=8), False

    assert (approval.title, approval.service.id, approval._state.adding) == ("Refund", 7, True)
