"""What someone can do who may write to the database, and has no key."""

from contextlib import contextmanager

from django.db import connection, transaction
from waypost_client.proof.tree import leaf_hash

from approvals.audit import contents, rows, tree
from approvals.models import Event, Leaf


def execute(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def undone():
    """Nothing commits, so no foreign key is checked either."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def event_of(subject, type):
    """The id of the last such event of an approval or a run."""
    trail = {"run_id" if type.startswith("run.") else "approval": subject["id"]}
    return Event.objects.filter(type=type, **trail).last().pk


def copy_event(original, **changed):
    """Gives the copy's id."""
    columns = [*{"approval_id", "run_id", "type", "at", "actor", "data"} - changed.keys()]
    values = ", ".join([*columns, *["%s"] * len(changed)])
    execute(
        f"INSERT INTO approvals_event ({', '.join([*columns, *changed])}) "
        f"SELECT {values} FROM approvals_event WHERE id = %s",
        *changed.values(),
        original,
    )
    return changed.get("id", rows.last_event_id())


def delete_approval(approval):
    """With its events and their salts, as pruning would."""
    execute("UPDATE approvals_leaf SET salt = NULL WHERE trail = %s", approval["id"])
    for table in ("event", "vote", "use", "ask", "delivery"):
        execute(f"DELETE FROM approvals_{table} WHERE approval_id = %s", approval["id"])
    execute("DELETE FROM approvals_approval WHERE id = %s", approval["id"])


def rehash():
    """Makes every leaf fit its event's facts, and every hash fit the leaves. Gives the tree."""
    grown = tree.Tree()
    for leaf in tree.page_of_leaves(-1):
        for event in rows.events_with([leaf.event_id]):
            leaf = leaf._replace(facts=tree.digest(contents.facts_of(event, event.data)))
        hashes = grown.add(leaf_hash(leaf.entry))
        Leaf.objects.filter(pk=leaf.position).update(facts=leaf.facts, hashes=hashes)
    return grown


def wipe_log():
    execute("DELETE FROM approvals_leaf")
    execute("DELETE FROM approvals_log")
