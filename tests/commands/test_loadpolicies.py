import json
import re
from pathlib import Path

import pytest
from django.core.management import CommandError

from approvals.models import NamedPolicy
from approvals.policy.definition import Policy
from tests.support import cast

EXAMPLE = Path(__file__).parents[2] / "examples" / "policies.yaml"
YAML = """\
deploys:
  stages:
    - reviewers: ["group:release"]
  deadline: 2h
  on_deadline: cancel
"""
RULES = cast.policy("group:release", deadline=7200, on_deadline="cancel")
JSON = json.dumps({"deploys": RULES}, indent=2)


@pytest.fixture
def load(waypost, tmp_path):
    def run(content):
        file = tmp_path / "policies"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return waypost(f"loadpolicies {file}")

    return run


def test_the_example_is_read_back_in_words(load):
    assert load(EXAMPLE.read_bytes()).out.splitlines() == [
        "Created refunds: Asks group:support; then asks 2 of group:finance if /data/amount is "
        "above 1000; expires after 2 days.",
        "Created deploys: Asks group:release; then asks group:security if /data/environment is "
        '"production" or "canary"; is cancelled after 2 hours.',
        "Created incidents: Asks group:on-call; after 10 minutes also group:on-call-backup; after "
        "30 minutes also group:duty-managers; reminds every 5 minutes; expires after 1 hour.",
        "Created invoices: Asks group:finance; after 8 hours of working time also "
        "group:finance-leads; reminds every 4 hours of working time; expires after 24 hours of "
        "working time. Working time is 09:00-17:00 in Europe/London on Mon, Tue, Wed, Thu, Fri, "
        "except holidays (GB-ENG, 2030-12-24).",
        "Created replies: Asks group:support; expires after 4 hours; may be decided in bulk.",
        "Created newsletter: Asks group:marketing; is approved automatically after 8 hours.",
    ]


def test_the_recipes_are_the_example():
    manual = (EXAMPLE.parents[1] / "docs" / "recipes.md").read_text()
    recipes = re.findall("```yaml\n(.*?)```", manual, re.S)

    assert recipes == [f"{each.strip()}\n" for each in EXAMPLE.read_text().split("\n\n")[1:]]


SAME = {
    "byte-order mark": YAML.encode("utf-8-sig"),
    "UTF-16": YAML.encode("utf-16"),
    "CRLF": YAML.replace("\n", "\r\n"),
    "document markers": f"---\n{YAML}...\n---\n",
    "capitals": YAML.title(),
    "hyphenated key": YAML.replace("on_deadline", "on-deadline"),
    "duration in words": YAML.replace("2h", "2 hours"),
    "lone reviewer": YAML.replace('["group:release"]', "group:release"),
    "space after the kind": YAML.replace('"group:release"', "group: release"),
    "JSON": JSON,
    "JSON with tabs": json.dumps({"deploys": RULES}, indent="\t"),
    "JSON on one line": json.dumps({"deploys": RULES}, separators=(",", ":")),
    "JSON in UTF-16": JSON.encode("utf-16"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_means_the_same_however_it_was_typed_or_saved(load, form):
    load(SAME[form])

    assert Policy.parse(NamedPolicy.objects.get(name="deploys").rules) == Policy.parse(RULES)


REFUSED = {
    "tab": (YAML.replace("  deadline", "\tdeadline"), "not tabs"),
    "no-break space": (YAML.replace("deadline: 2h", "deadline:\xa02h"), "no-break spaces"),
    "code fence": (f"```yaml\n{YAML}```\n", "1: '```yaml'"),
    "comment in JSON": (JSON.replace("{\n", "{\n  // Ours\n", 1), "2: '  // Ours'"),
    "comment above JSON": (f"// Ours\n{JSON}", "Line 1: A comment starts with #"),
    "cut short": (JSON[:-3], "Line "),
    "empty": ("", "Expected policies by name"),
    "no name": (json.dumps(RULES), "Expected policies by name"),
    "Latin-1": (f"# Café\n{YAML}".encode("latin-1"), "UTF-8"),
    "repeated key": (YAML + "  deadline: 3h\n", "Line 6: This name appears twice"),
    "repeated name": (YAML + YAML.title(), "appears twice"),
    "clock time": (YAML.replace("2h", "1:30"), "could mean hours or minutes"),
    "misspelt field": (YAML.replace("on_deadline", "on_dedline"), "Did you mean 'on_deadline'"),
    "unknown outcome": (YAML.replace("cancel", "cancel."), "/deploys/on_deadline: Must be"),
    "a city": (YAML + "  calendar: {timezone: Paris}\n", "Write one as Europe/Paris"),
    "one bad of two": (YAML + "other:\n  deadline: 1h\n", "/other/stages: This field is required"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_faulty_file_loads_nothing_and_names_the_cause(load, form):
    content, cause = REFUSED[form]

    with pytest.raises(CommandError, match="Nothing was loaded") as refusal:
        load(content)

    assert cause in str(refusal.value)
    assert not NamedPolicy.objects.exclude(name="default").exists()


def test_loading_again_updates_those_named_and_keeps_the_rest(load):
    load(EXAMPLE.read_bytes())

    assert load(YAML.replace("2h", "3h")).out.startswith("Updated deploys")
    assert NamedPolicy.objects.get(name="deploys").rules["deadline"] == 10_800
    assert NamedPolicy.objects.filter(name="refunds").exists()


def test_an_owner_who_is_nobody_is_pointed_out(load, reviewer_1):
    policy = "refunds: {owners: ['group:leagl'], stages: [reviewers: ['group:reviewers']]}"

    assert "No active person yet in group:leagl." in load(policy).err


def test_a_group_with_nobody_in_it_is_pointed_out(load):
    assert "No active person yet in group:release" in load(YAML).err
    cast.person("release-1", "release")
    assert load(YAML).err == ""


def test_a_missing_file_is_named(waypost, tmp_path):
    with pytest.raises(CommandError, match=r"can't open .*missing\.yaml"):
        waypost(f"loadpolicies {tmp_path}/missing.yaml")


@pytest.mark.parametrize(("content", "line"), [(YAML, 4), (JSON, 11)], ids=["YAML", "JSON"])
def test_a_wrong_value_is_quoted_with_its_line(load, content, line):
    with pytest.raises(CommandError) as refusal:
        load(re.sub("2h|7200", "soon", content))

    _, slip, quotation = str(refusal.value).splitlines()
    assert slip.startswith(f"  Line {line}: /deploys/deadline: 'soon' is not a duration")
    assert re.fullmatch(f" +{line}: .*deadline.*soon.*", quotation)


def test_a_terminal_without_accents_still_gets_the_report(fresh, tmp_path):
    (tmp_path / "policies").write_text(YAML.replace("release", "trésor"), encoding="utf-8")
    fresh.environment["PYTHONIOENCODING"] = "ascii"

    assert r"Asks group:tr\xe9sor" in fresh.run("loadpolicies", str(tmp_path / "policies"))


def test_a_warning_that_fits_several_policies_is_said_once_and_they_are_loaded(load):
    first, second = YAML.replace("2h", "24"), YAML.replace("2h", "48").replace("deploys", "other")

    warnings = [line for line in load(first + second).err.splitlines() if "Warning" in line]

    assert warnings == [
        "Warning: Line 4: '24' means 24 seconds. Add a unit: 24s, 24m or 24h. Also check line 9."
    ]
    assert NamedPolicy.objects.get(name="deploys").rules["deadline"] == 24
