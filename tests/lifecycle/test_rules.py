from tests.support.rules import EMBARGO, small


def test_the_answer_to_a_registration_has_the_decision_of_its_rule(refunds, shop):
    refunds.save(EMBARGO, small(budgets={"per": "1d", "count": 1}, sample="100%"))

    approval = refunds.register(12)

    decision = approval["decision"]
    assert (approval["status"], decision["rule"], decision["reason"]) == ("approved", "small", None)
    assert decision["decided_by"] == {
        "type": "policy",
        "id": "refunds",
        "name": "refunds",
        "email": "",
    }
    assert shop.read(approval) == approval
    assert refunds.register(12)["status"] == "pending"
