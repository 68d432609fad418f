"""The package as its users get it: from `npm pack`, installed outside the checkout."""

import json
import shutil

import pytest

from tests.support.node import TYPESCRIPT, Project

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
    assert installed == {"jose", "standardwebhooks", "waypost-client"}
    assert bare.run("node", "--input-type=module", "-e", imported) == "Client\n"
    assert bare.run("node", "-p", 'require("waypost-client").Client.name') == "Client\n"


def test_its_declarations_take_a_correct_use_and_refuse_the_usual_mistakes(bare):
    bare.check_types(bare.write(MISTAKES), options=["--exactOptionalPropertyTypes"])


def test_each_entry_point_loads_and_has_types_beside_the_frameworks(bare, tmp_path):
    project = Project(shutil.copytree(bare.folder, tmp_path / "project"))
    package = json.loads((TYPESCRIPT / "package.json").read_text())
    for peer in package["peerDependencies"]:
        (link := project.folder / "node_modules" / peer).parent.mkdir(exist_ok=True)
        link.symlink_to(TYPESCRIPT / "node_modules" / peer)
    entries = [entry.replace(".", "waypost-client") for entry in package["exports"]]
    lines = [f'console.log(Object.keys(await import("{entry}")).length);' for entry in entries]
    consumer = project.write("\n".join([*lines, "export {};"]))

    # Under `--strict`, an import that has no declarations is an error.
    project.check_types(consumer, options=["--skipLibCheck"])

    assert [int(count) > 0 for count in project.run("node", consumer).split()] == [True] * 3
