"""The package as its users get it: from `npm pack`, installed outside the checkout."""

import pytest

pytestmark = pytest.mark.sqlite

MISTAKES = """
import { Client, type Json } from "waypost-client";

const waypost = new Client();
const asked = { key: "k", title: "Refund" };
const pay = (data: Json) => console.log(data);

// @ts-expect-error: The `await` is missing.
if (waypost.ask(asked)) pay(120);
// @ts-expect-error: The `await` is missing.
if (waypost.wait("id").approved) pay(120);
const decision = await waypost.wait("id");
// @ts-expect-error: A no is truthy too, and has no draft.
if (decision) pay(decision.draft.data);
// @ts-expect-error: It is misspelt.
await waypost.register({ ...asked, polcy: "strict" });

if (decision.approved) pay(decision.draft.data);
pay((await waypost.ask(asked)).draft.data);
"""


def test_it_installs_without_the_agent_frameworks_and_loads_without_them(bare):
    modules = bare.folder / "node_modules"
    shipped = {each.name for each in (modules / "waypost-client").iterdir()}
    installed = {each.name for each in modules.glob("[!.]*") if any(each.iterdir())}
    imported = 'import { Client } from "waypost-client"; console.log(Client.name)'

    assert shipped == {"README.md", "dist", "package.json"}
    assert installed == {"standardwebhooks", "waypost-client"}
    assert bare.run("node", "--input-type=module", "-e", imported) == "Client\n"
    assert bare.run("node", "-p", 'require("waypost-client").Client.name') == "Client\n"


def test_its_declarations_take_a_correct_use_and_refuse_the_usual_mistakes(bare):
    bare.check_types(bare.write(MISTAKES), options=["--exactOptionalPropertyTypes"])
