import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.access import grants
from approvals.models import (
    Approval,
    Delivery,
    GrantKind,
    Group,
    NamedPolicy,
    Person,
    Service,
    Token,
)
from tests.admin.staff import history, list_of, url_of
from tests.support import cast


def listed(response):
    return list(response.context["cl"].result_list)


def test_an_approval_is_shown_with_its_vote_delivery_events_and_page(auditor, decided, dead):
    page = auditor.get(url_of(decided)).text

    for part in ("Dear customer", "Checked the order.", "answered 410", "approval.decided"):
        assert part in page
    assert f'href="{decided.get_absolute_url()}"' in page


def test_what_a_service_or_a_reviewer_wrote_stays_text(auditor, shop, reviewer, receiver):
    markup = "<img src=x> **bold**"
    fields = dict.fromkeys(["key", "run", "title", "context", "requested_by"], markup)
    draft = {"text": markup + "\0", "data": {markup: markup}}
    registered = shop.register(
        **fields, draft=draft, metadata={"a": markup}, target=receiver.target
    )
    reviewer.vote(registered, comment=markup)
    Delivery.objects.update(last_error=markup)

    for model in (Approval, Delivery):
        for url in (list_of(model), url_of(model.objects.get())):
            page = auditor.get(url).text
            assert "&lt;img src=x&gt; **bold**" in page
            assert "<img src=x" not in page


@pytest.mark.parametrize("model", [Approval, Delivery])
def test_search_finds_by_id_key_run_and_title(auditor, decided, shop, reviewer, receiver, model):
    reviewer.vote(shop.register(title="Deploy", target=receiver.target))

    for term in (decided.id.hex, f" {decided.id} ".upper(), decided.key, "exec-42", "refund 1042"):
        found = listed(auditor.get(list_of(model), {"q": term}))
        assert [each.pk for each in found] == [decided.id], term


def test_the_list_filters_by_status_and_service(auditor, decided, shop):
    shop.register()
    other = grants.add_service("other")

    assert listed(auditor.get(list_of(Approval), {"status__exact": "approved"})) == [decided]
    assert listed(auditor.get(list_of(Approval), {"service__id__exact": other.pk})) == []


@pytest.mark.parametrize("model", [Approval, Delivery, Group, NamedPolicy, Person, Service, Token])
def test_a_list_reads_no_heavy_column_and_runs_no_query_for_a_row(
    admin, decided, shop, reviewer, receiver, named_policy, model
):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            admin.get(list_of(model))
        return [query["sql"] for query in captured]

    few = queries()
    for name in ("a", "b", "c"):
        reviewer.vote(shop.register(target=receiver.target))
        shop.register()
        named_policy(name, cast.policy())
        cast.api_of(cast.person(name, name))
        cast.api_of(grants.add_service(name, [(GrantKind.POLICY, name)]))

    assert len(queries()) == len(few)
    for column in ("draft", "context", "decision_text", "metadata"):
        assert f'"approvals_approval"."{column}"' not in " ".join(few)


@pytest.mark.django_db(transaction=True)
def test_retry_pressed_twice_sends_the_same_bytes_once(operator, dead, receiver, drain):
    assert "The receiver answered 410." in operator.get(list_of(Delivery)).text

    assert "Say why" in operator.confirm("retry", dead, reason=" \u200b").text
    assert "Sending 1 again" in operator.confirm("retry", dead, reason="It is back.").text
    assert "about to be sent" in operator.confirm("retry", dead, reason="It is back.").text
    drain()
    assert "has been delivered" in operator.confirm("retry", dead, reason="It is back.").text

    assert [each.body.decode() for each in receiver.requests] == [dead.approval.decision_text]
    retried = dead.approval.events.get(type="delivery.retried")
    assert (retried.actor["id"], retried.data["comment"]) == ("operator-1", "It is back.")
    assert history(dead) == [("operator-1", "Retried.")]


def test_a_policy_is_listed_in_words(admin, named_policy):
    named_policy("refunds", cast.policy("group:finance", deadline="48h"))

    assert "Asks group:finance; expires after 2 days." in admin.get(list_of(NamedPolicy)).text
