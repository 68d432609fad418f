"""An admin erases in the browser."""

import re
from copy import deepcopy
from uuid import uuid4

import pytest
from django.contrib.sessions.models import Session
from django.db import connection

from approvals.models import Approval, Event, Person, Submission
from tests.admin.staff import Staff, fields_of
from tests.pages.reading import elements, path, signed_in, words
from waypost.flow import Flow, Signal
from waypost.operations import erasure
from waypost.operations.erasure import page as erasure_page

PAGE = "/admin/erase/"
SUBJECT = "customer:4711"


class Admin(Staff):
    def previews(self, typed=SUBJECT):
        return self.submit(self.get(PAGE), what=typed)

    def confirms(self, preview, reason="Ticket 12."):
        return self.submit(preview, reason=reason)


@pytest.fixture
def admin(db):
    return Admin("admin-1", "admin")


@pytest.fixture
def ended(shop):
    def ended(files=(), **fields):
        approval = shop.register_with(dict(files), **{"subjects": [SUBJECT], **fields})
        assert shop.cancel(approval).status_code == 200
        return approval

    return ended


def sections(page):
    found = re.findall(r'<section class="cause">.*?<h2>(.*?) <span(.*?)</section>', page.text, re.S)
    return {heading: words(f"<span{rest}") for heading, rest in found}


def erased():
    return {
        each.hex for each in Approval.objects.exclude(erased_at=None).values_list("pk", flat=True)
    }


def can_confirm(page):
    return "previewed" in fields_of(page)


def test_the_preview_lists_what_goes_and_what_stays_and_the_result_names_nobody(admin, shop, ended):
    gone = ended({"passport.txt": b"Ann", "terms.txt": b"Terms"}, title="Refund to <b>Ann</b>")
    ended({"terms.txt": b"Terms"}, subjects=["customer:1"])
    pending = shop.register(title="Voucher for Ann", subjects=[SUBJECT])

    preview = admin.previews("  Customer:4711\u200b ")

    listed = sections(preview)
    assert "Refund to <b>Ann</b>" in listed["Will be erased"]
    assert {path(gone), path(pending)} <= {link["href"] for link in elements(preview, "a")}
    assert "passport.txt" in listed["Files that will be deleted"]
    assert "terms.txt" in listed["Files that are spared"]
    assert re.search("Voucher for Ann.*It is pending", listed["Must stay for now"])
    assert "cannot reach backups" in words(preview)
    assert not erased()
    assert not Submission.objects.exists()

    result = admin.confirms(preview, f"Asked by {SUBJECT}.\r\nTicket 12.")

    assert erased() == {gone["id"]}
    assert "The erasure is not complete. Erased: 1. Files deleted: 1." in words(result)
    assert pending["id"] in sections(result)["Not erased"]
    assert not re.search(r"(?i)customer:4711|Ann\b|passport", result.text)
    assert not result.redirect_chain
    assert "messages" not in result.cookies
    event = Event.objects.get(type="approval.erased")
    assert (event.actor["id"], event.data["comment"]) == (
        "admin-1",
        "Asked by [erased].\nTicket 12.",
    )


def test_a_preview_names_its_subject_and_has_no_box_in_which_to_type_another(admin, ended):
    ended()

    preview = admin.previews()

    assert f"This preview is for {SUBJECT}" in words(preview)
    assert [each["type"] for each in elements(preview, "input") if each["name"] == "what"] == [
        "hidden"
    ]


def test_an_id_or_a_link_is_read_as_its_page_would_be(admin, ended, flows):
    first, second = ended(run="exec-1"), ended(run="exec-1", subjects=[lookalike := str(uuid4())])
    run = flows.run(Flow("order", [Signal("go")]))
    flows.cancel(run)
    one, both = [first["id"]], [first["id"], second["id"]]

    for typed, ids in {
        first["id"].upper(): one,
        f"<{first['url']}?tab=all&q={'x' * 300}>": one,
        f"/admin/approvals/approval/{first['id']}/change/": one,
        f"https://waypost.example/runs/{first['id']}": both,
        "exec-1": both,
        run["id"]: [run["id"]],
        lookalike: [second["id"]],
    }.items():
        assert sorted(fields_of(admin.previews(typed))["listed"][0].split()) == sorted(ids), typed


def test_only_an_admin_is_offered_it_on_the_pages_of_the_audit_an_approval_and_a_run(
    admin, ended, flows
):
    run = flows.run(Flow("order", [Signal("go")]))
    flows.cancel(run)
    operator, approval = Staff("operator-1", "operator"), ended()
    pages = ["/admin/audit/", path(approval), f"/runs/{approval['id']}", f"/runs/{run['id']}"]

    def links(reader):
        found = (link["href"] for url in pages for link in elements(reader.get(url), "a"))
        return [href for href in found if href.startswith(PAGE)]

    blank, *previews = map(admin.get, links(admin))
    assert not can_confirm(blank)
    ids = [fields_of(each)["listed"][0].strip() for each in previews]
    assert ids == [approval["id"], approval["id"], run["id"]]
    assert "The erasure is complete." in words(admin.confirms(previews[-1]))
    assert links(operator) == []


def test_only_people_with_a_role_see_the_subjects(admin, reviewer_1, shop, flows):
    approval = shop.register(subjects=[SUBJECT])
    flows.deploy(Flow("order", [Signal("go")]))
    run = shop.post("/runs", {"flow": "order", "key": "k", "subjects": [SUBJECT]}).json()
    for url in (approval["url"], run["url"]):
        assert SUBJECT in admin.get(url).text
    for record in (f"approvals/approval/{approval['id']}", f"runs/run/{run['id']}"):
        assert SUBJECT in admin.get(f"/admin/{record}/change/").text
    assert SUBJECT not in signed_in(reviewer_1).get(approval["url"]).text


def test_bad_input_is_named_and_an_address_gives_no_subject(admin, ended):
    ended()
    assert "Type a subject" in words(admin.previews(" "))
    assert "Null characters" in words(admin.previews("a\0b"))
    assert "Nothing has that subject or id" in words(admin.previews("customer:47"))
    assert admin.get(f"{PAGE}?approval={SUBJECT}").status_code == 400
    assert not can_confirm(admin.get(f"{PAGE}?what={SUBJECT}"))
    for reason, refusal in {" ": "Say why", "...": "Say why", "x" * 1001: "at most 1000"}.items():
        page = admin.confirms(admin.previews(), reason)
        assert (page.status_code, refusal in words(page), can_confirm(page)) == (400, True, True)
    assert not erased()


def test_a_change_since_the_preview_is_shown_and_nothing_is_erased_until_it_is_confirmed(
    admin, ended
):
    first, preview = ended(title="First"), admin.previews()
    second = ended(title="Second")

    again = admin.confirms(preview, "Ticket 12.")

    assert (again.status_code, erased()) == (409, set())
    assert "1 more would be erased" in words(again)
    assert re.findall(r"(\w+) New", sections(again)["Will be erased"]) == ["Second"]
    assert "Ticket 12.</textarea>" in again.text
    admin.confirms(again)
    assert erased() == {first["id"], second["id"]}


def test_what_ends_during_the_erasure_is_left(admin, shop, ended, monkeypatch):
    first, late = ended(), shop.register(subjects=[SUBJECT])
    monkeypatch.setattr(erasure_page, "confirm_access", lambda _: shop.cancel(late))

    result = admin.confirms(admin.previews())

    assert erased() == {first["id"]}
    assert late["id"] in sections(result)["Not erased"]


def test_an_admin_who_has_just_lost_the_role_erases_nothing(admin, ended, monkeypatch):
    ended()
    preview, look = admin.previews(), erasure.preview

    def demote_and_look(*args, **kwargs):
        Person.objects.filter(username="admin-1").update(role="operator")
        return look(*args, **kwargs)

    monkeypatch.setattr(erasure, "preview", demote_and_look)
    assert (admin.confirms(preview).status_code, erased()) == (403, set())


def test_a_reload_repeats_the_result_and_a_second_tab_erases_nothing(admin, ended):
    ended()
    preview, other_tab, twin = admin.previews(), admin.previews(), deepcopy(admin)

    assert admin.confirms(preview).text == twin.confirms(preview).text

    late = admin.confirms(other_tab)
    assert "1 that you saw has been erased meanwhile" in words(late)
    assert not can_confirm(late)
    assert Event.objects.filter(type="approval.erased").count() == 1


def test_a_form_whose_sign_in_has_ended_is_not_kept(admin, ended):
    ended()
    preview = admin.previews()
    Session.objects.all().delete()

    page = admin.confirms(preview)

    assert page.request["PATH_INFO"] == "/accounts/login/"
    assert "4711" not in str(page.redirect_chain)
    with connection.cursor() as cursor:
        cursor.execute("SELECT cache_key FROM waypost_cache")
        assert not [key for [key] in cursor.fetchall() if "kept" in key]
    assert not erased()


def test_a_subject_with_many_approvals_is_erased_in_portions(admin, ended, monkeypatch):
    monkeypatch.setattr(erasure_page, "MOST_AT_ONCE", 2)
    ids = [ended()["id"] for _ in range(3)]

    preview = admin.previews()
    assert "more than this page takes at once" in words(preview)
    assert "not complete. Erased: 2. There are more" in words(admin.confirms(preview))
    assert erased() == set(ids[:2])
    assert "The erasure is complete." in words(admin.confirms(admin.previews()))
    assert erased() == set(ids)


def test_a_preview_looks_at_only_so_many_that_are_unfinished(admin, shop, monkeypatch):
    monkeypatch.setattr(erasure_page, "MOST_AT_ONCE", 1)
    for _ in range(6):
        shop.register(subjects=[SUBJECT])

    preview = admin.previews()

    assert sections(preview)["Must stay for now"].startswith("5")
    assert "Erase them all with the command" in words(preview)
    assert not can_confirm(preview)
