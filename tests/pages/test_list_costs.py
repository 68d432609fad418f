"""A person's lists cost what is theirs. The database's own work is counted, not timed."""

from datetime import timedelta
from uuid import UUID, uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.access import shortlists
from approvals.models import Approval, Group, SpotCheck
from approvals.pages import listing
from tests.pages.reading import badge, listed, signed_in
from tests.support import cast
from tests.support.costs import effort_of
from tests.support.rules import small

FEW, MANY = 400, 3200


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(shortlists, "FIRST_BUDGET", 20)
    monkeypatch.setattr(listing, "PAGE_SIZE", 5)
    monkeypatch.setattr(listing, "LARGEST_COUNT", 9)
    monkeypatch.setattr(listing, "ROWS_SAMPLED", 10)


@pytest.fixture(autouse=True)
def fresh_tables(db):
    """Plans depend on what earlier tests left behind, and on autovacuum, which this locks out."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("TRUNCATE approvals_approval CASCADE")


def copy_approval(id, count):
    """In SQL, which is quick. Each copy is a second newer, and due a second later."""
    is_sqlite, mark = connection.vendor == "sqlite", uuid4().hex
    later = "datetime({}, n || ' seconds')" if is_sqlite else "{} + n * interval '1 second'"
    values = {field.column: f'"{field.column}"' for field in Approval._meta.fields}
    columns = ", ".join(values.values())
    values |= {name: later.format(name) for name in ("created_at", "deadline_at")}
    values["id"] = "lower(hex(randomblob(16)))" if is_sqlite else "gen_random_uuid()"
    values["key"], values["run"] = f"'{mark}' || n", f"'{mark}'"
    original = Approval._meta.pk.get_db_prep_value(UUID(id), connection)
    with connection.cursor() as cursor:
        cursor.execute(
            f"""
            WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %s)
            INSERT INTO approvals_approval ({columns})
            SELECT {", ".join(values.values())} FROM approvals_approval, numbers WHERE id = %s
            """,
            [count, original],
        )
        cursor.execute(
            """
            INSERT INTO approvals_ask (approval_id, reviewer, stage, level)
            SELECT copy.id, reviewer, ask.stage, ask.level
            FROM approvals_ask ask, approvals_approval copy WHERE approval_id = %s AND run = %s
            """,
            [original, mark],
        )


def work_of(action):
    """Instructions of SQLite's virtual machine, or the rows that PostgreSQL's plans look at."""
    if connection.vendor == "sqlite":
        return effort_of(action, Approval)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE approvals_approval, approvals_ask, approvals_vote")
        cursor.execute("ANALYZE approvals_spotcheck")
        with CaptureQueriesContext(connection) as queries:
            action()
        rows = 0
        for sql in [query["sql"] for query in queries if '"approvals_a' in query["sql"]]:
            cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {sql}")
            rows += rows_read(cursor.fetchone()[0][0]["Plan"])
    return rows


def rows_read(node):
    is_large = node.get("Relation Name") in ("approvals_approval", "approvals_ask")
    own = (node["Actual Rows"] + node.get("Rows Removed by Filter", 0)) * node["Actual Loops"]
    return own * is_large + sum(map(rows_read, node.get("Plans", [])))


def assert_flat(approval, actions):
    """Eight times as many copies of the approval do not double the work of any action."""
    copy_approval(approval["id"], FEW)
    before = {name: work_of(action) for name, action in actions.items()}
    copy_approval(approval["id"], MANY - FEW)
    after = {name: work_of(action) for name, action in actions.items()}
    grown = {name: (before[name], after[name]) for name in actions}
    assert {name: work for name, work in grown.items() if work[1] > 2 * work[0] + 200} == {}


def lists_of(person, *urls):
    tab, api = signed_in(person), cast.api_of(person)

    def get(url):
        assert (api.get(url) if url.startswith("/approvals") else tab.get(url)).status_code == 200

    return {url: lambda url=url: get(url) for url in urls}


@pytest.mark.parametrize(("groups", "own"), [(200, 0), (1, 50)])
def test_other_peoples_approvals_cost_nothing(shop, groups, own):
    person = cast.person("lead-1", "leads")
    person.groups.add(*Group.objects.bulk_create(Group(name=f"g{n}") for n in range(groups - 1)))
    cast.away(cast.person("absent-1", "absent"), person)
    if own:
        theirs = shop.register(policy=cast.policy("group:leads", deadline="9d"))
        copy_approval(theirs["id"], own)
    urls = ["/live", "/", "/?q=nothing", "/?tab=all", "/?tab=decided", "/approvals?limit=5"]

    assert_flat(shop.register(), lists_of(person, *urls))


def test_the_first_page_and_the_counts_of_a_long_list_cost_little(shop, reviewer_1):
    # For a history, PostgreSQL hashes the person's own asks for as long as they fit in `work_mem`.
    histories = ["/?tab=all", "/approvals?limit=5"] if connection.vendor == "sqlite" else []

    assert_flat(shop.register(), lists_of(reviewer_1, "/live", "/", *histories))


@pytest.mark.parametrize("sample", ["0%", "100%"])
def test_spot_checks_cost_nothing_for_each_decision_that_was_not_drawn(refunds, reviewer_1, sample):
    refunds.save(small(sample=sample))
    refunds.register()
    refunds.save(small())

    assert_flat(refunds.register(), lists_of(reviewer_1, "/live", "/live?tab=checks"))


def test_a_pile_of_spot_checks_costs_little_to_its_reviewers_or_to_others(refunds, reviewer_1):
    refunds.save(small(sample="100%"))
    approval, lapses_at = refunds.register(), SpotCheck.objects.get().lapses_at
    people = [reviewer_1, cast.person("admin-1", role="admin")]
    polls = [poll for each in people for poll in lists_of(each, "/live?tab=checks").values()]
    work = []

    for count in (FEW, MANY - FEW):
        copy_approval(approval["id"], count)
        unchecked = Approval.objects.filter(spot_check=None).values_list("pk", flat=True)
        SpotCheck.objects.bulk_create(
            SpotCheck(approval_id=id, lapses_at=lapses_at + timedelta(seconds=count + n))
            for n, id in enumerate(unchecked)
        )
        work.append([work_of(poll) for poll in polls])

    assert [pair for pair in zip(*work, strict=True) if pair[1] > 2 * pair[0] + 200] == []


@pytest.mark.parametrize("own", [0, 5, 50])
def test_other_policies_approvals_cost_an_owner_nothing(refunds, shop, own):
    refunds.save(owners=["user:owner-1"])
    if own:
        copy_approval(refunds.register()["id"], own)
    urls = ["/live", "/", "/?tab=all", "/?tab=all&q=nothing", "/?tab=decided", "/approvals?limit=5"]

    assert_flat(shop.register(policy=cast.policy()), lists_of(cast.person("owner-1"), *urls))


def test_a_large_policy_costs_its_owner_little(refunds):
    refunds.save(owners=["user:owner-1"])
    urls = ["/live", "/", "/?tab=escalated", "/?tab=all", "/approvals?limit=5"]

    assert_flat(refunds.register(), lists_of(cast.person("owner-1"), *urls))


@pytest.mark.parametrize("others", [0, 15, 100])
def test_a_list_is_the_same_however_it_is_found(shop, tab, others):
    """Its rows lie within the first budget, across its end, or beyond it."""
    cast.person("lead-1", "leads")
    if others:
        sooner = shop.register(policy=cast.policy("group:leads", deadline="1h"))
        copy_approval(sooner["id"], others)
    first = [shop.register(deadline=f"{hours}h")["id"] for hours in range(2, 7)]
    copy_approval(shop.register()["id"], 200)

    page = tab.get("/")

    assert (listed(page), badge(page, "waiting")) == (first, "9+")
