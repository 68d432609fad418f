"""Files on a graph's approvals."""

import pytest
from waypost_client import Invalid, KeyReused
from waypost_client.langgraph import CannotResume, ask

from tests.sdk.langgraph.graphs import advance, begun, side_by_side

pytestmark = pytest.mark.sqlite


def asking_with(files):
    def pay(state):
        return {"done": [each.name for each in ask("Pay?", attachments=files).attachments]}

    return begun(side_by_side(pay))


def test_a_node_gets_its_decision_only_for_the_same_uploads(fake):
    seen, other = (fake.client().upload(each, name="total.txt") for each in (b"120", b"999"))
    graph = asking_with(files := [seen])
    fake.approve(*advance(graph, fake).pending)

    files[:] = [other]
    with pytest.raises(CannotResume):
        advance(graph, fake)


def test_a_node_is_told_which_files_were_approved(fake):
    fake.on_ask = fake.approve
    graph = asking_with([fake.client().upload(b"120", name="total.txt")])

    assert advance(graph, fake).result == {"done": ["total.txt"]}


@pytest.mark.parametrize("file", ["total.txt", b"120"])
def test_a_node_is_told_to_upload_first(file):
    with pytest.raises(Invalid, match="upload"):
        asking_with([file])


def test_the_graph_s_own_files_must_stay_as_they_were_approved(fake):
    graph = asking_with(None)
    fake.approve(*advance(graph, fake, attachments=[b"120"]).pending)

    with pytest.raises(KeyReused):
        advance(graph, fake, attachments=[b"999"])
    assert advance(graph, fake, attachments=[b"120"]).result == {"done": ["attachment"]}
