from approvals.access import tokens
from approvals.models import Channel, Person
from tests.admin.staff import Staff, fields_of, list_of, url_of
from tests.pages.reading import elements, words

UNSAVED = "this page has changes that are not saved"


def press(staff, page, action, **edits):
    """As a browser does: the button sends the record's form to an address of its own."""
    buttons = elements(page, "button")
    [button] = [each for each in buttons if each.get("value", "").startswith(f"{action} ")]
    form = {**fields_of(page), **edits, button["name"]: button["value"]}
    return staff.post(button["formaction"], form, follow=True)


def test_a_button_on_a_persons_page_keeps_unsaved_edits_and_does_nothing(admin, reviewer_1):
    page = press(admin, admin.get(url_of(reviewer_1)), "make_password_link", name="Finance")

    assert UNSAVED in words(page)
    stored = Person.objects.get(pk=reviewer_1.pk)
    assert (stored.name, stored.password_link_number) == (reviewer_1.name, 0)
    admin.post(elements(page, "form")[-1]["action"], fields_of(page))
    assert Person.objects.get(name="Finance") == reviewer_1


def test_an_edit_of_a_grant_is_kept_too(admin, service):
    service.grants.create(kind="flow", value="order")
    page = admin.get(url_of(service))
    [grant] = [name for name, values in fields_of(page).items() if values == ["order"]]

    page = press(admin, page, "pause", **{grant: "refund"})

    assert UNSAVED in words(page)
    assert fields_of(page)[grant] == ["refund"]


def test_without_edits_a_button_does_its_job(admin, service, reviewer_1):
    channel = Channel.objects.create(
        group=reviewer_1.groups.get(), failing_since="2030-01-01T00:00Z"
    )
    for record, action in ((reviewer_1, "deactivate"), (service, "pause"), (channel, "retry")):
        question = press(admin, admin.get(url_of(record)), action)

        assert "confirmed" in fields_of(question), record
        assert question.request["PATH_INFO"] == list_of(record)


def test_someone_who_may_not_edit_a_record_can_still_press_its_buttons(service):
    operator = Staff("operator-1", "operator")

    assert "confirmed" in fields_of(press(operator, operator.get(url_of(service)), "pause"))


def test_revoking_a_token_from_its_services_page_minds_the_edits_too(admin, service):
    tokens.issue(service, "deploy")
    page = admin.get(url_of(service))

    assert UNSAVED in words(press(admin, page, "revoke", rate="60"))
    admin.submit(press(admin, page, "revoke"))
    assert service.tokens.get().revoked_at


def test_a_button_that_names_no_record_is_a_bad_request(admin):
    for record in ("", "approvals.nothing 1", "approvals.grant 1", "a.b.c 1"):
        form = {"_button": "deactivate 1", "_record": record}

        assert admin.post(list_of(Person), form).status_code == 400
