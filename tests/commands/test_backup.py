import pytest
from django.db import connection

from approvals.models import Approval, Ask, Delivery, Event, Vote

REGISTRATION = rb"""{
  "key": "k", "title": "Refund \u202e \ud83d\ude00", "context": " Two\r\nlines ",
  "draft": {"text": "NUL \u0000", "data": {"z": 120.50, "a": [1e400, 98765432109876543210, "1"]}},
  "metadata": {"b": null, "a": true}, "deadline": %s, "target": {"type": "webhook", "url": "%s"}
}"""
TABLES = [model._meta.db_table for model in (Event, Vote, Ask, Delivery, Approval)]


def stored_rows():
    with connection.cursor() as cursor:
        rows = []
        for table in TABLES:
            cursor.execute(f"SELECT * FROM {table} ORDER BY 1")
            rows.append(cursor.fetchall())
        return rows


@pytest.mark.parametrize("deadline", [b"null", b"3600", b"3600.50", b'"3600"', b'"1h"'])
def test_dumpdata_and_loaddata_restore_an_approval_exactly(
    waypost, shop, reviewer, receiver, tmp_path, deadline
):
    body = REGISTRATION % (deadline, receiver.target["url"].encode())
    approval = shop.post("/approvals", body).json()
    assert reviewer.vote(approval, comment="Fine.").status_code == 200
    shop.register()
    before = stored_rows()

    waypost(f"dumpdata approvals --output {tmp_path}/backup.json")
    with connection.cursor() as cursor:
        for table in TABLES:
            cursor.execute(f"DELETE FROM {table}")
    waypost(f"loaddata {tmp_path}/backup.json")

    assert stored_rows() == before
    assert shop.post("/approvals", body).status_code == 200


@pytest.mark.sqlite
@pytest.mark.django_db(transaction=True)
def test_a_backup_names_the_generated_key_that_it_leaves_out(
    waypost, settings, tmp_path, monkeypatch
):
    connection.ensure_connection()
    monkeypatch.setitem(connection.settings_dict, "NAME", tmp_path / "waypost.sqlite3")
    (tmp_path / "secret-key").write_text(settings.SECRET_KEY)

    assert f"Keep a copy of {tmp_path}/secret-key" in waypost(f"backup {tmp_path}/monday").out
    settings.WAYPOST_SIGNING_KEYS = ["a secret that the operator keeps"]
    assert "Keep a copy" not in waypost(f"backup {tmp_path}/tuesday").out
