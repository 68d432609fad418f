"""Each block of docs/typescript-agents.md, with the installed package and a scripted model."""

import shutil

import pytest

from tests.support import printed
from tests.support.node import TYPESCRIPT, Project

pytestmark = pytest.mark.sqlite

MODEL = """
import {{ scriptedModel }} from "{subject}";

const call = {{ id: "call-1", tool: "refund", input: {{ order: 1042, amount: 120 }} }};
export const {{ model }} = scriptedModel([[call]]);
"""


@pytest.mark.parametrize("adapter", ["ai", "openai-agents"])
def test_a_run_exits_and_the_next_pays_what_the_reviewer_approved(
    site, bare, tmp_path, key, adapter
):
    project = Project(shutil.copytree(bare.folder, tmp_path / "project"))
    for package in ("ai", "@openai", "zod"):
        link = project.folder / "node_modules" / package
        shutil.rmtree(link, ignore_errors=True)
        link.symlink_to(TYPESCRIPT / "node_modules" / package)
    subject = TYPESCRIPT / f"test/adapters/{adapter}-subject.ts"
    (project.folder / "model.ts").write_text(MODEL.format(subject=subject))
    code = printed.block("docs/typescript-agents.md", f'"waypost-client/{adapter}"', "ts")
    program = project.write(code.replace("ticket-17", key))
    options = ["--skipLibCheck", "--allowImportingTsExtensions", "--lib", "es2024"]
    project.check_types(program, options=options)

    def run():
        with printed.running(site, program, program=["node"], cwd=project.folder) as process:
            return printed.output_of(process)

    paused = run()
    [approval] = site.shop.get(f"/approvals?run={key}").json()["results"]
    assert paused == f"Waiting for {approval['url']}\n"
    data = {"tool": "refund", "arguments": {"order": 1042, "amount": 60}}
    site.reviewer.vote(approval, draft={"data": data})

    assert run() == "Refunding 60 for order 1042\nDone.\n"
