from datetime import UTC, datetime

from approvals.models import Approval, Delivery, NamedPolicy
from tests.admin.staff import list_of, url_of

MARKED = '<mark class="unseen" title="A hidden character">⟦U+202E⟧</mark>'


def test_hidden_characters_are_spelled_out_wherever_a_services_text_shows(
    admin, shop, reviewer, receiver
):
    texts = {name: f"{name}\u202e<i>" for name in ("title", "key", "run", "context")}
    draft = {"text": "text\u202e<i>", "data": {"iban": "data\u202e<i>"}}
    reviewer.vote(shop.register(**texts, draft=draft, target=receiver.target))

    page = admin.get(url_of(Approval.objects.get())).text
    for name in (*texts, *draft):
        assert f"{name}{MARKED}&lt;i&gt;" in page
    for url in (list_of(Approval), list_of(Delivery), url_of(Delivery.objects.get())):
        assert f"title{MARKED}&lt;i&gt;" in admin.get(url).text


def test_what_a_form_sends_back_is_left_as_it_is(admin):
    text = "stages: {reviewers: group:a}  # a\u202eb\n"

    page = admin.add(NamedPolicy, name="a\u202eb", text=text).text

    assert f"{text}</textarea>" in page
    assert 'value="a\u202eb"' in page


def test_times_are_compact_and_in_the_readers_zone(admin, shop):
    shop.register()
    Approval.objects.update(deadline_at=datetime(2099, 9, 3, 17, 5, tzinfo=UTC))
    admin.person.time_zone = "Asia/Tokyo"
    admin.person.save()

    for url in (list_of(Approval), url_of(Approval.objects.get())):
        assert ">2099-09-04 02:05<" in admin.get(url).text
