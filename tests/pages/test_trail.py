from tests.pages.reading import part, path, signed_in
from tests.support import cast


def test_activity_calls_everyone_by_name(shop):
    first = cast.person("finance-1", name="Finance Lead")
    cast.person("finance-2", name="Finance Deputy")
    approval = shop.register(policy=cast.policy("user:finance-1", "user:finance-2"))
    cast.api_of(first).post(f"/approvals/{approval['id']}/reassign", {"to": "finance-2"})

    activity = part(signed_in(first).get(path(approval)), "trail")

    assert "shop asked Finance Lead and Finance Deputy" in activity
    assert "Finance Lead handed it to Finance Deputy" in activity
    assert "finance-" not in activity


def test_who_decides_names_the_people_of_a_later_stage_too(shop, tab):
    cast.person("finance-1", name="Finance Lead")
    stages = [cast.stage("group:reviewers"), cast.stage("user:finance-1")]

    said = part(tab.get(path(shop.register(policy={"stages": stages}))), "reviewers")

    assert "Your approval sends it on to Finance Lead." in said
    assert "finance-1" not in said
