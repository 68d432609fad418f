"""Whether a request for changes can bring another round, for the reviewer who is about to vote."""

from runs.definition.outline import Kind, Outline
from runs.planner.checkpoints import enclosing_branches


def warning_about_changes(outline: Outline, path: str) -> str | None:
    """For the gate at this path. Nothing is promised, since a loop's `until` is the flow's code."""
    gate = outline.nodes[path.rpartition("/")[2]]
    if gate.kind is not Kind.APPROVAL:
        return None
    if not gate.goes_on_after("changes_requested"):
        return "This run takes no changes. If you request changes, it ends as if you had rejected."
    warning = None
    for branch in enclosing_branches(path)[:-1]:
        *_, name, number = branch.split("/")
        loop = outline.nodes[name]
        if loop.kind is not Kind.LOOP:
            continue
        if loop.has_round_after(int(number)):
            return None
        warning = (
            f"This is the last round ({number} of {loop.max_iterations}). "
            "If you request changes, no new version comes back"
        )
        if not loop.continues_at_ceiling:
            return f"{warning}, and the run fails at its limit of rounds."
    return warning and f"{warning}, and the run goes on without your approval."
