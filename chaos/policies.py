"""The policies of a trial, and the people whom they ask. The checker reads the same numbers."""

from decimal import Decimal

QUORUM_POLICY, RULE_POLICY, CLAIM_POLICY = "payouts", "vouchers", "queue"
SILENCE_POLICY, PROBE_POLICY = "notices", "probe"
TOOL_POLICY, URGENT_TOOL_POLICY = "tools", "urgent-tools"

TREASURY = ("treasury-1", "treasury-2", "treasury-3", "treasury-4")
# Who stands in for whom. The first is in no group, and the second also has a vote of their own.
STAND_INS = {"deputy-1": "treasury-1", "treasury-2": "treasury-3"}
# What a payout needs of the treasury. One over the limit also needs a reviewer after that.
QUORUM, SECOND_STAGE_ABOVE = 2, 1_000

LARGEST_VOUCHER, VOUCHER_CURRENCY = Decimal(20), "EUR"
VOUCHERS_FOR_A_CUSTOMER = 3
# What all customers together may get in any span of this many seconds.
SHARED_SECONDS, SHARED_TOTAL = 10, Decimal(150)
# A rule approves a call through a gateway for up to this amount.
LARGEST_CREDIT = 50

_REVIEWERS = {"reviewers": ["group:reviewers"]}
_SMALL_CREDIT = {
    "name": "small",
    "when": [{"path": "/data/arguments/amount", "above": 0, "at_most": LARGEST_CREDIT}],
    "then": "approve",
}
_TOOLS = {"rules": [_SMALL_CREDIT], "stages": [_REVIEWERS]}
POLICIES = {
    QUORUM_POLICY: {
        "stages": [
            {"reviewers": ["group:treasury"], "quorum": QUORUM},
            {**_REVIEWERS, "when": {"path": "/data/amount", "above": SECOND_STAGE_ABOVE}},
        ]
    },
    RULE_POLICY: {
        "rules": [
            {
                "name": "small",
                "when": [
                    {"path": "/data/amount", "above": 0, "at_most": int(LARGEST_VOUCHER)},
                    {"path": "/data/currency", "one_of": [VOUCHER_CURRENCY]},
                ],
                "then": "approve",
                "budgets": [
                    {"per": "7d", "count": VOUCHERS_FOR_A_CUSTOMER, "by": "/data/customer"},
                    {
                        "per": f"{SHARED_SECONDS}s",
                        "sum": "/data/amount",
                        "total": int(SHARED_TOTAL),
                    },
                ],
            }
        ],
        "stages": [_REVIEWERS],
    },
    CLAIM_POLICY: {"claim_for": "2s", "stages": [_REVIEWERS]},
    SILENCE_POLICY: {"deadline": "2s", "on_deadline": "approve", "stages": [_REVIEWERS]},
    PROBE_POLICY: {"claim_for": "1d", "stages": [_REVIEWERS]},
    # A request that a killed gateway had sent may still ask, and then nobody comes to decide.
    TOOL_POLICY: {"deadline": "2m", **_TOOLS},
    URGENT_TOOL_POLICY: {"deadline": "1s", **_TOOLS},
}
