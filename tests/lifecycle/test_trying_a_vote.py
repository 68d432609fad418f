"""What is said of an approval before it is given is what giving it does."""

from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st

from approvals import clock
from approvals.access import eligibility
from approvals.lifecycle.amending import Amendment
from approvals.lifecycle.prospects import prospect
from approvals.models import Approval
from tests.support.seeded import seeded

turns = st.lists(st.tuples(st.integers(0, 3), st.sampled_from([None, 900, 2000])), min_size=1)


def test_a_vote_leaves_what_trying_it_said_would_still_be_needed(refund, shop, team):
    seen = set()

    @seeded(15)
    @given(turns)
    def check(turns):
        with transaction.atomic():
            registered = refund(editable=True)
            for choice, amount in turns[:5]:
                approval, now = Approval.objects.get(), clock.now()
                if not approval.is_pending:
                    break
                voters = eligibility.voters(approval, now)
                voter = voters[choice % len(voters)]
                draft = approval.current_draft | ({"data": {"amount": amount}} if amount else {})
                effect = Amendment.leading_to(approval, draft, {}).effect_on(approval)

                tried = prospect(approval, voter, now, effect)
                api = getattr(team, voter.person.username.replace("-", "_"))
                after = api.vote(shop.read(registered), draft=draft).json()

                needed = {each["stage"]: each["approvals"] for each in after["still_needed"]}
                assert needed == tried.still_needed
                assert (after["status"] == "approved") == (not needed)
                seen.add(tuple(needed))
            transaction.set_rollback(True)

    check()

    assert seen >= {(), (2,), (1, 2)}
