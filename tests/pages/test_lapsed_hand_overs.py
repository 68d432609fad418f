from tests.pages.reading import listed, part, path
from tests.support import cast


def test_the_pages_say_that_a_hand_over_is_back_once_its_assignee_cannot_vote(shop, tab, reviewer):
    assignee, approval = cast.person("reviewer-2", "reviewers"), shop.register()
    reviewer.post(f"{path(approval)}/reassign", {"to": "reviewer-2"})
    assert "Handed over" in part(tab.get("/?tab=all"), "rows")
    assert "Handed to reviewer-2" in part(tab.get(path(approval)), "reviewers")

    assignee.groups.clear()

    page = tab.get(path(approval))
    assert listed(page) == [approval["id"]]
    assert "Handed over" not in part(page, "rows")
    assert "is away or can no longer vote" in part(page, "reviewers")


def test_the_api_names_an_assignee_only_while_the_hand_over_holds(shop, reviewer):
    assignee, approval = cast.person("reviewer-2", "reviewers"), shop.register()
    reviewer.post(f"{path(approval)}/reassign", {"to": "reviewer-2"})

    def named():
        [row] = shop.get("/approvals").json()["results"]
        return {row["assignee"], shop.get(path(approval)).json()["assignee"]}

    assert named() == {"reviewer-2"}
    assignee.groups.clear()
    assert named() == {None}
