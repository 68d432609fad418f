"""A request costs the same however many people and groups there are."""

import re
from contextlib import contextmanager
from uuid import uuid4

import pytest
from django.db import connection

from approvals.directory.names import key
from approvals.models import DirectoryGroup, DirectoryUser, Event, Group, Person
from tests.support.scim import entries, group_of, op


def fill(group, count):
    """Add this many users to the group, and a tenth as many groups."""
    names = [uuid4().hex for _ in range(count)]
    people = Person.objects.bulk_create(Person(username=n, email=f"{n}@example.com") for n in names)
    groups = Group.objects.bulk_create(Group(name=name) for name in names[::10])
    for model, field, rows in (
        (DirectoryUser, "person", people),
        (DirectoryGroup, "group", groups),
    ):
        model.objects.bulk_create(
            model(name=str(row), name_key=key(str(row)), external_id=row.pk, **{field: row})
            for row in rows
        )
    group_of(group).members.add(*people)
    people[0].groups.add(*groups)


def sync_one_more(scim, group, name):
    email = f"{name}@example.com"
    for filter in (f'userName eq "{email}"', 'externalId eq "x"', f'emails.value eq "{email}"'):
        assert scim.find("Users", filter) == []
    user = scim.user(email, externalId=f"user {name}")
    assert scim.find("Groups", f'displayName eq "{name}"') == []
    scim.group(f"({name})", user, externalId=f"group {name}")
    scim.patch(group, op("add", "members", entries(user)))
    is_member = f'id eq "{group["id"]}" and members[value eq "{user["id"]}"]'
    assert scim.find("Groups", is_member, excludedAttributes="members") == [group["id"]]
    assert len(scim.find("Groups", f'members eq "{user["id"]}"', attributes="id")) == 2
    scim.patch(group, op("replace", "displayName", f"All {name}"))
    scim.patch(group, op("remove", f'members[value eq "{user["id"]}"]'))
    scim.patch(user, op("replace", "active", False))


@contextmanager
def counting_steps():
    """The steps of SQLite's own machine, which grow with each row that it visits."""
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    yield steps
    connection.connection.set_progress_handler(None, 1)


@pytest.mark.sqlite
def test_one_more_person_takes_the_same_queries_and_steps_among_5000_as_among_5(scim):
    group, costs = scim.group("All"), []
    for name, count in (("few", 5), ("many", 4995)):
        fill(group, count)
        with counting_steps() as steps:
            queries = queries_of(lambda name=name: sync_one_more(scim, group, name))
        costs.append((len(queries), len(steps)))

    (few_queries, few_steps), (many_queries, many_steps) = costs
    assert many_queries == few_queries
    # Even one scan of the 500 groups would add more.
    assert many_steps < few_steps + 500


TABLES = [
    model._meta.db_table
    for model in (Person, Group, Person.groups.through, DirectoryUser, DirectoryGroup)
]


def forget_statistics():
    """As in a new database. After earlier tests, autovacuum may have noted that these are empty."""
    with connection.cursor() as cursor:
        cursor.execute(f"LOCK {', '.join(TABLES)} IN SHARE UPDATE EXCLUSIVE MODE")
        cursor.execute("DELETE FROM pg_statistic WHERE starelid = ANY(%s::regclass[])", [TABLES])
        unseen = "reltuples = -1, relpages = 0, relallvisible = 0"
        cursor.execute(f"UPDATE pg_class SET {unseen} WHERE relname = ANY(%s)", [TABLES])


@pytest.mark.postgres
@pytest.mark.parametrize("has_statistics", [False, True])
def test_no_statement_reads_more_than_a_few_of_5000_rows(scim, has_statistics):
    forget_statistics()
    fill(group := scim.group("All"), 5000)
    with connection.cursor() as cursor:
        # A first sync can end before PostgreSQL has looked at the tables.
        if has_statistics:
            cursor.execute(f"ANALYZE {', '.join(TABLES)}")
        queries = queries_of(lambda: sync_one_more(scim, group, "many"))
        reads = [sql for sql in queries if re.match("SELECT|DELETE|UPDATE", sql) and "$" not in sql]
        assert len(reads) > 40
        for sql in reads:
            cursor.execute(f"EXPLAIN ANALYZE {sql}")
            plan = "\n".join(line for [line] in cursor.fetchall())
            counts = re.findall(r"actual \S+ rows=(\d+)|Rows Removed by [\w ]+: (\d+)", plan)
            assert max(int(read or removed) for read, removed in counts) < 10, f"{sql}\n{plan}"


def queries_of(act):
    queries = []

    def note(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        queries.append(connection.ops.last_executed_query(context["cursor"].cursor, sql, params))
        return result

    with connection.execute_wrapper(note):
        act()
    return queries


def test_one_request_can_move_more_members_than_one_statement_holds(scim):
    fill(scim.group("All"), 1200)
    members = [{"value": str(id)} for id in DirectoryUser.objects.values_list("pk", flat=True)]
    group = scim.group("Finance")

    scim.patch(group, op("add", "members", members))
    scim.patch(group, op("remove", "members", members[1:]))

    assert [each["value"] for each in scim.read(group).json()["members"]] == [members[0]["value"]]
    assert Event.objects.filter(type__startswith="group.member").count() == 2399
