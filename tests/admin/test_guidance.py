"""What the admin says about records that do not work yet, and what it asks before acting."""

import io

import pytest
from django.core.management import call_command

from approvals.access import grants, limits, tokens
from approvals.admin import next_steps
from approvals.models import Approval, GrantKind, Group, NamedPolicy, Service, Token
from runs.engine import catalog
from tests.admin.staff import history, list_of, secrets_in, url_of
from tests.pages.reading import elements, words
from tests.support import cast
from waypost.flow import Flow, Signal


def complaints(*arguments):
    said = io.StringIO()
    call_command(*arguments, stdout=io.StringIO(), stderr=said)
    return said.getvalue()


def links(page):
    return [link["href"] for link in elements(page, "a")]


@pytest.fixture
def known(db, named_policy):
    named_policy("refunds", cast.policy())
    catalog.install([Flow("order", [Signal("go")])])
    yield
    catalog.install([])


@pytest.mark.parametrize(
    ("kind", "typed", "meant"), [("policy", "refnds", "refunds"), ("flow", "ordr", "order")]
)
def test_a_mistyped_grant_is_saved_with_a_warning(admin, known, kind, typed, meant):
    warning = f"There is no {kind} '{typed}' yet. Did you mean '{meant}'?"

    added = admin.add(Service, name="shop", **{"grants-0-kind": kind, "grants-0-value": typed})
    service = Service.objects.get()

    assert warning in words(added)
    assert warning in words(admin.get(url_of(service)))
    assert warning in words(admin.edit(service, rate="5"))
    assert warning in complaints("grant", "shop", "--rate=6")
    assert warning in complaints("addservice", "billing", f"--{kind}={typed}")
    assert "There is no" not in words(admin.edit(service, **{"grants-0-value": meant}))


def test_a_flow_does_not_pass_for_an_endpoint(known):
    assert "There is no endpoint 'order' yet" in complaints("addservice", "a", "--endpoint=order")


def test_adduser_says_which_groups_it_created(reviewer_1):
    said = complaints("adduser", "a", "--email=a@example.com", "--group=Reviewrs")

    assert "Created the group 'reviewrs', which did not exist. Did you mean 'reviewers'?" in said
    assert Group.objects.get(name="reviewrs").members.count() == 1
    assert complaints("adduser", "b", "--email=b@example.com", "--group=Reviewers") == ""


def test_a_new_group_leads_to_a_policy_until_one_asks_it(admin, named_policy):
    added = admin.add(Group, name="legal")

    assert "Add a policy with the reviewer group:legal, then grant" in words(added)

    named_policy("contracts", cast.policy("user:a", escalation=[("1h", "group:legal")]))
    page = words(admin.get(url_of(Group.objects.get(name="legal"))))
    assert "Asked by the policies: contracts" in page
    assert "Add a policy with" not in page


def test_a_group_that_only_owns_a_policy_is_in_use(admin, named_policy):
    named_policy("contracts", cast.policy(owners=["group:legal"]))

    assert "Add a policy with" not in words(admin.add(Group, name="legal"))
    assert "Owns the policies: contracts" in words(
        admin.get(url_of(Group.objects.get(name="legal")))
    )


def test_the_editor_points_out_an_owner_who_is_nobody(admin, reviewer_1, named_policy):
    named_policy("contracts", cast.policy(owners=["group:leagl", "user:reviewer-1"]))

    page = words(admin.get(url_of(NamedPolicy.objects.get(name="contracts"))))

    assert "The owner group:leagl stands for nobody: no such group." in page
    assert "The owner user:" not in page


def test_the_offer_to_grant_a_policy_opens_a_service_with_the_grant_filled_in(admin, service):
    to_shop, to_new = links(next_steps.for_ungranted_policy("large refunds"))

    assert "Save to grant it. A request that names no policy will" in words(admin.get(to_shop))
    admin.submit(admin.get(to_shop))
    assert "Save to grant it" not in words(admin.get(to_shop))
    admin.submit(admin.get(to_new), name="billing")

    granted = [each.granted(GrantKind.POLICY) for each in Service.objects.all()]
    assert granted == [["large refunds"]] * 2


def test_a_services_page_lists_its_live_tokens_and_only_admins_may_revoke(admin, auditor, service):
    live, revoked = tokens.issue(service, "deploy"), tokens.issue(service)
    tokens.revoke(Token.objects.filter(pk=revoked.id))
    tokens.issue(grants.add_service("other"))

    def revocable(page):
        values = [each.get("value", "") for each in elements(page, "button")]
        return [value.split()[1] for value in values if value.startswith("revoke ")]

    assert revocable(admin.get(url_of(service))) == [str(live.id)]
    page = auditor.get(url_of(service))
    assert f"deploy · Ends in {live.secret[-4:]}" in words(page)
    assert revocable(page) == []
    [every] = [link for link in links(page) if link.startswith(f"{list_of(Token)}?")]
    assert auditor.get(every).context["cl"].result_count == 2


def test_revoke_asks_first_by_name_and_leads_back_to_the_service(admin, service):
    issued = tokens.issue(service)

    question = admin.act("revoke", Token.objects.get())

    assert f"The token of shop (service), which ends in {issued.secret[-4:]}" in words(question)
    assert tokens.holder_of(issued.secret) == service
    assert admin.submit(question).request["PATH_INFO"] == url_of(service)
    assert Token.objects.get().revoked_at
    assert history(service) == [("admin-1", f"Revoked token {issued.id}.")]


def test_a_new_token_comes_with_a_request_that_is_ready_to_paste(admin, service):
    for page in (admin.add(Service, name="billing"), admin.act("issue_token", service)):
        assert f"-H 'Authorization: Bearer {secrets_in(page)[0]}'" in words(page)


def test_a_question_names_a_person_in_full(admin):
    person = cast.person("finance-1", name="Finance Lead")

    assert "Finance Lead (finance-1)" in words(admin.act("deactivate", person))


def test_a_list_has_its_plural_for_a_title(admin):
    assert "<h1>Groups</h1>" in admin.get(list_of(Group)).text


def test_history_says_what_a_record_was_added_with(admin):
    admin.add(Group, name="legal", members=[admin.person.pk])

    added = "Added, with Name 'legal', Members (added admin-1)."
    assert history(Group.objects.get(name="legal")) == [("admin-1", added)]


def test_history_has_values_in_words(admin):
    service = grants.add_service("shop", [])

    admin.edit(service, acknowledges="on", rate="60")

    change = "Changed Acknowledges (from no to yes) and Rate (from none to 60)."
    assert history(service) == [("admin-1", change)]


def test_the_form_says_that_a_reviewer_needs_no_role(admin):
    assert "No role (for reviewers)" in words(admin.get("/admin/approvals/person/add/"))


def test_history_has_a_grants_old_value(admin):
    service = grants.add_service("shop", [(GrantKind.POLICY, "a"), (GrantKind.FLOW, "b")])
    rows = {"grants-0-value": "c", "grants-1-DELETE": "on", "grants-2-kind": "flow"}

    admin.edit(service, **rows, **{"grants-2-value": "d"})

    change = "Changed Grants (from --policy a to --policy c, removed --flow b, added --flow d)."
    assert history(service) == [("admin-1", change)]
    assert "/admin/audit/?about=shop" in links(admin.get(url_of(service, "history")))


def test_a_membership_is_in_the_history_of_both_sides_wherever_it_was_changed(admin):
    person, group = cast.person("legal-1"), Group.objects.create(name="legal")

    admin.edit(group, members=[person.pk])
    admin.edit(person, groups=[])

    assert [change for _, change in history(person)] == [
        "Changed Groups (added legal).",
        "Changed Groups (removed legal).",
    ]
    assert [change for _, change in history(group)] == [
        "Changed Members (added legal-1).",
        "Changed Members (removed legal-1).",
    ]


def test_with_nothing_pending_cancelling_is_neither_offered_nor_asked(operator, service, shop):
    assert "Cancel what is pending" not in words(operator.get(url_of(service)))

    answer = words(operator.act("cancel_pending", service))

    assert "The service shop has nothing pending." in answer
    assert "Why" not in answer
    shop.register()
    assert "Cancel what is pending" in words(operator.get(url_of(service)))


@pytest.mark.parametrize(
    ("limit", "counted"),
    [("rate", "1 registration or run start a"), ("max_pending", "1 approval or run that has")],
)
def test_a_limit_of_one_is_worded_in_the_singular(service, shop, limit, counted):
    service = grants.grant(service, **{limit: 1})
    shop.register()

    assert f"limit of {counted}" in limits.refusal(service).detail


def test_an_approvals_page_says_what_its_deadline_will_do(auditor, shop, reviewer_1):
    shop.register(policy=cast.policy(on_deadline="cancel"))

    page = auditor.get(url_of(Approval.objects.get()))

    assert "If nobody acts: It is cancelled." in words(page)
