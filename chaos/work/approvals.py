"""Approvals that a service registers, or that a run asks for, under each kind of policy."""

import hashlib
import io
import time
from dataclasses import replace
from random import Random

from PIL import Image

from chaos import policies
from chaos.clients import at_once
from chaos.evidence import Download, Json, Silence
from chaos.outlines import BOOKINGS, CHARGE, TRIP_FLOW, UNDOS
from chaos.plan import FAR_DEADLINE, REVIEWERS, Case, Move
from chaos.witness import Misbehaviour
from chaos.world import World

# Values that the rule must leave to people, as (amount, currency).
_DOUBTFUL = [(20.01, "EUR"), (-5, "EUR"), ("12,50", "EUR"), (None, "EUR"), (5, "eur "), (5, "USD")]
_VOUCHERS_ASKED_BY_A_CUSTOMER = 6


def plain(world: World, case: Case) -> None:
    world.clients.race(case.moves, world.clients.register(case))


def callback(world: World, case: Case) -> None:
    """Its target is a Cloud Workflows callback. A few of those lose the answer to a delivery."""
    url = world.witness.create_callback().url
    if case.number % 50 == 0:
        world.witness.misbehaviour_at[url] = Misbehaviour.ACCEPT_AND_DROP
        case = replace(case, moves=(Move("approve"),))
    target = {"type": "cloud_workflows", "url": url, "await_timeout": 2 * FAR_DEADLINE}
    world.clients.race(case.moves, world.clients.register(case, target=target))


def gate(world: World, case: Case) -> None:
    world.clients.race_at_gate(case, world.clients.start_run(case))


def trip(world: World, case: Case) -> None:
    """Of every four, one fails after its gate and one before. One compensation awaits a fault."""
    dice = Random(case.seed)
    fails_at = [CHARGE, dice.choice(BOOKINGS[1:]), None, None][case.number % 4]
    if fails_at == CHARGE:
        case = replace(case, moves=(Move("approve"),), deadline=FAR_DEADLINE, awaits_gate=True)
    elif fails_at:
        case = replace(case, awaits_gate=False)
    run = world.clients.start_run(case, TRIP_FLOW, fails_at=fails_at)
    world.witness.stall(run["id"], UNDOS[dice.choice(BOOKINGS)])
    world.clients.race_at_gate(case, run)


def quorum(world: World, case: Case) -> None:
    """People and their stand-ins vote at once, some with edits. Then others vote until it ends."""
    clients, dice = world.clients, Random(case.seed)
    # All different, so that no edit brings back a draft that someone has approved before.
    first, *later = dice.sample(range(1, 2 * policies.SECOND_STAGE_ABOVE), 3)
    approval = clients.register(
        replace(case, deadline=FAR_DEADLINE),
        policy=policies.QUORUM_POLICY,
        draft={"data": {"amount": first}},
        editable={"/data/amount": {}},
    )
    stand_in, absent = dice.choice([*policies.STAND_INS.items()])
    other = dice.choice([name for name in policies.TREASURY if name not in (stand_in, absent)])

    def vote(person: str, amount: int | None = None) -> Json:
        seen = clients.read(approval)
        if seen["decision"]:
            return seen
        edit = {**seen["current_draft"], "data": {"amount": amount}} if amount else None
        answer = clients.vote(seen, Move("approve", person), edit)
        return answer.body if answer.status == 200 else seen

    edits = {dice.choice([stand_in, absent, other]): later[0]} if dice.random() < 0.6 else {}
    racers = [stand_in, absent, other][: dice.choice([2, 3])]
    at_once(lambda person: vote(person, edits.get(person)), racers)
    if dice.random() < 0.4:
        vote(dice.choice([other, REVIEWERS[0]]), later[1])
    if dice.random() < 0.9:
        for person in (other, stand_in, absent, REVIEWERS[0]):
            if vote(person)["decision"]:
                return
    clients.cancel(approval)


def rule(world: World, case: Case) -> None:
    """Each customer asks for twice what the budget allows, in cases that race each other."""
    dice = Random(case.seed)
    plainly_small = (dice.randint(1, 2_000) / 100, policies.VOUCHER_CURRENCY)
    amount, currency = dice.choice(_DOUBTFUL) if case.number % 7 == 6 else plainly_small
    customer = f"c-{case.number // _VOUCHERS_ASKED_BY_A_CUSTOMER}"
    data = {"amount": amount, "currency": currency, "customer": customer}
    approval = world.clients.register(case, policy=policies.RULE_POLICY, draft={"data": data})
    world.clients.race(case.moves[:1] if approval["decision"] else case.moves, approval)


def claim(world: World, case: Case) -> None:
    """One reviewer takes the next that is free, which may be another case's. Two race for this."""
    clients, dice = world.clients, Random(case.seed)
    approval = clients.register(replace(case, deadline=FAR_DEADLINE), policy=policies.CLAIM_POLICY)
    taker, *others = dice.sample(REVIEWERS, 3)

    def hold_and_approve(person: str, take_over: bool = False) -> None:
        path, body = f"/approvals/{approval['id']}/claim", dict[str, object](take_over=take_over)
        if person == taker:
            path, body = "/approvals/take", {"policy": policies.CLAIM_POLICY}
        answer = world.api.call("POST", path, body, by=person)
        # Someone who holds no claim tries all the same.
        clients.vote(answer.body if answer.status == 200 else approval, Move("approve", person))

    at_once(hold_and_approve, [taker, *others])
    if not clients.read(approval)["decision"]:
        hold_and_approve(others[0], take_over=True)
        # No claim stops a rejection, so this is sure to end it.
        clients.vote(approval, Move("reject", others[1]))


def attachment(world: World, case: Case) -> None:
    """One file in ten is a picture, which gets a preview."""
    dice = Random(case.seed)
    name, content = f"{case.key}.bin", dice.randbytes(dice.randint(1, 40_000))
    if case.number % 10 == 0:
        Image.frombytes("L", (64, 64), dice.randbytes(64 * 64)).save(picture := io.BytesIO(), "PNG")
        name, content = f"{case.key}.png", picture.getvalue()
    approval = attach(world, case, name, content)
    download(world, approval)
    world.clients.race(case.moves, approval)


def attach(world: World, case: Case, name: str, content: bytes) -> Json:
    file = world.api.expect("POST", f"/files?name={name}", content)
    approval = world.clients.register(case, attachments=[file["id"]])
    world.evidence.uploads[approval["id"]] = hashlib.sha256(content).hexdigest()
    return approval


def download(world: World, approval: Json) -> None:
    path = f"/approvals/{approval['id']}/files/{approval['attachments'][0]['id']}"
    answer = world.api.call("GET", path, by=REVIEWERS[0])
    digest = hashlib.sha256(answer.content).hexdigest()
    world.evidence.downloads.append(Download(approval["id"], answer.status, digest))


def silence(world: World, case: Case) -> None:
    """Its deadline approves it. In half of the cases, a reviewer tries to reject it before."""
    dice = Random(case.seed)
    world.probe.start()
    approval = await_silence(world, replace(case, deadline=dice.uniform(2.5, 8)))
    if case.number % 2:
        world.clients.race([Move("reject", REVIEWERS[0], dice.uniform(0, 1))], approval)


def await_silence(world: World, case: Case) -> Json:
    sent_at = time.monotonic()
    approval = world.clients.register(case, policy=policies.SILENCE_POLICY)
    pending = Silence(time.monotonic(), sent_at + case.deadline, sent_at)
    world.evidence.silences[approval["id"]] = pending
    return approval
