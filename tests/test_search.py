from unicodedata import normalize
from uuid import uuid4

from approvals import search
from approvals.models import Approval

FOUND_BY = {
    "Refund order 1042": ["#1042", "1042,", "'order'", '"refund ORDER"', "“order 1042”", '"order'],
    "Order  a refund #7": ['"order a" #7', "#", "«a refund»"],
    "Pay Émile": ["emile pay", "PAY ÉMILE", normalize("NFD", "pay émile")],
    normalize("NFD", "Ask Zoë Müller"): ['"zoe muller"', "Müller"],
    "Call Renee": ["Renée"],
    "Große Straße, Łódź": ["grosse", "STRASSE", "lodz", "Straße"],
    "Søren\u2019s œuvre": ["soren's", "oeuvre"],
    "İstanbul ΟΔΟΣ Київ 서울 東京": ["istanbul", "οδός", "КИЇВ", "서울", "東京"],
    r"100% of [a-z]^ C:\tmp_1": ["100%", "[A-Z]^", r"c:\TMP_1"],
}
NOT_FOUND = ['"refund 1042"', "#1043", "r.fund", "_efund", '""', "\u0301x", "s" * 500, "é" * 500]


def test_text_is_found_as_people_type_it_and_by_nothing_else(shop):
    for title in FOUND_BY:
        shop.register(title=title)
    expected = {typed: [title] for title, ways in FOUND_BY.items() for typed in ways}
    expected |= {"'order'": [*FOUND_BY][:2], '"order': [*FOUND_BY][:2]}
    expected |= {typed: [] for typed in NOT_FOUND}
    titles = Approval.objects.order_by("created_at").values_list("title", flat=True)

    found = {typed: [*titles.filter(search.matching(typed, "title", "run"))] for typed in expected}

    assert found == expected


def test_an_id_is_read_from_any_link_to_its_page():
    id, other = uuid4(), uuid4().hex
    links = [str(id).upper(), f"https://a.example/approvals/{id.hex}?tab=all&next=/{other}"]

    assert [*map(search.id_in, [*links, f"/runs/{id.hex}/#step", "1042"])] == [id, id, id, None]
