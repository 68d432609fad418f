"""What the installed package makes of an approval that `waypost erase` has erased."""

import json

import pytest

from tests.support import printed

pytestmark = pytest.mark.sqlite

ASKED = """
import {{ Client, Erased }} from "waypost-client";

const waypost = new Client();
const asked = {{ key: "{key}", title: "Refund", draft: "Sorry.", subjects: ["customer:{key}"] }};
"""
BEFORE = """
const { subjects, erasedAt } = await waypost.register(asked);
console.log(JSON.stringify([subjects, erasedAt]));
"""
AFTER = """
const [approval] = await waypost.approvals({ key: asked.key });
const { status, subjects, erasedAt } = await waypost.get(approval);
console.log(JSON.stringify([status, subjects, erasedAt instanceof Date]));
for (const attempt of [
  () => waypost.ask(asked),
  () => waypost.wait(approval),
  () => waypost.wait(approval.id),
  () => waypost.redeem(approval),
  () => waypost.receipt(approval),
]) {
  const error = await attempt().catch((thrown) => thrown);
  console.log(error instanceof Erased, error.status, error.code);
}
"""


def test_an_erased_yes_can_be_read_but_not_waited_for_or_acted_on(site, bare, asked, key):
    def run(code):
        program = bare.write(ASKED.format(key=key) + code)
        with printed.running(site, program, program=["node"]) as process:
            return printed.output_of(process).splitlines()

    assert json.loads(*run(BEFORE)) == [[f"customer:{key}"], None]
    site.reviewer.vote(approval := asked(key))
    site.shop.post(f"/approvals/{approval['id']}/ack", {})
    site.installation.run("erase", "--subject", f"customer:{key}", "--reason", "Request 17")

    assert run(AFTER) == ['["approved",[],true]', *["true 410 erased"] * 5]
