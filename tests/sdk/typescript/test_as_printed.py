"""Each block of docs/typescript.md and of the package's README, with the installed package."""

import json
import re

import httpx
import pytest

from tests.support import printed
from tests.support.waiting import until

pytestmark = pytest.mark.sqlite

PAGE = "docs/typescript.md"
README = "sdk/typescript/README.md"


@pytest.fixture
def start(bare, key):
    """Runs a block, with keys of the test's own."""

    def start(site, marker, page=PAGE, then="", **options):
        code = re.sub(r'key: "\w+/', f'key: "{key}/', printed.block(page, marker, "ts"))
        return printed.running(site, bare.write(code + then), program=["node"], **options)

    return start


def lowered(approval):
    return {"draft": json.loads(json.dumps(approval["draft"]).replace("120", "80"))}


def test_every_block_has_the_right_types(bare):
    text = "".join((printed.ROOT / page).read_text() for page in (PAGE, README))
    blocks = re.findall(r"^```ts\n(.*?)^```", text, re.M | re.S)

    assert blocks
    bare.check_types(*map(bare.write, blocks))


@pytest.mark.parametrize("marker", ["waypost.ask", "waypost.redeem"])
@pytest.mark.parametrize(
    ("action", "output"),
    [("approve", "Refunding { amount: 80 }\n"), ("reject", "No refund: rejected by reviewer-1\n")],
)
def test_asking_and_acting(site, start, asked, key, marker, action, output):
    with start(site, marker) as process:
        approval = asked(f"{key}/1042")
        site.reviewer.vote(approval, action, **lowered(approval) if action == "approve" else {})

        assert printed.output_of(process) == output


def test_a_second_run_does_not_act_again(site, start, asked, key):
    with start(site, "waypost.redeem") as first:
        site.reviewer.vote(asked(f"{key}/1042"))
        printed.output_of(first)

    with start(site, "waypost.redeem") as second:
        out, errors = second.communicate(timeout=120)

    assert (second.returncode, out, "already_redeemed" in errors) == (1, "", True)
    use = asked(f"{key}/1042")["use"]
    assert (use["result"], use["matches"]) == ("done", True)


def test_attaching(site, start, tmp_path):
    (tmp_path / "receipt.jpg").write_bytes(b"photo")

    with start(site, "waypost.download", cwd=tmp_path) as process:
        assert printed.output_of(process) == "receipt.jpg 5 5\nitems.csv 22 22\n"


def test_numbers_keep_their_digits(site, start):
    with start(site, "new Numeral") as process:
        output = printed.output_of(process)

    comments = re.findall(r"; // (.+)", printed.block(PAGE, "new Numeral", "ts"))
    assert output.splitlines() == comments


def test_a_webhook_keeps_every_digit_and_is_taken_only_as_it_was_signed(site, start, key):
    data = b'{"id":9007199254740993,"rate":0.1234567890123456789012,"amount":120.50}'
    fields = {"key": key, "title": "Refund", "target": site.receiver.target, "draft": {"data": 0}}
    body = json.dumps(fields).encode().replace(b'"data": 0', b'"data": ' + data)
    site.reviewer.vote(site.shop.post("/approvals", body).json())
    request = until(lambda: [r for r in site.receiver.requests if key.encode() in r.body])[0]
    script = "print(Service.objects.get(name='shop').webhook_secret)"
    secret = site.installation.run("shell", "--verbosity=0", "--command", script)
    then = f"""
        const [signed, headers] = {json.dumps([request.body.decode(), dict(request.headers)])};
        for (const body of [signed, signed.replace("120.50", "120.5")]) {{
          const init = {{ method: "POST", body, headers }};
          console.log((await POST(new Request("{site.receiver.origin}", init))).status);
        }}
    """
    environment = {**printed.as_a_service(site), "WEBHOOK_SECRET": secret}

    with start(site, "verifyWebhook", then=then, env=environment) as process:
        assert printed.output_of(process) == f"Go ahead with {data.decode()}\n204\n401\n"


def test_a_payment_needs_a_receipt_for_its_data_and_is_made_once(site, start, key, tmp_path):
    data = '{"id":9007199254740993,"amount":12.50}'
    body = f'{{"key": "{key}", "title": "Refund", "draft": {{"data": {data}}}}}'
    site.reviewer.vote(approval := site.shop.post("/approvals", body.encode()).json())
    receipt = site.shop.get(f"/approvals/{approval['id']}/receipt").json()["receipt"]
    (tmp_path / "jwks.json").write_bytes(httpx.get(f"{site.url}/.well-known/jwks.json").content)
    then = f"""
        for (const body of {json.dumps([data.replace("993", "992"), data, data])}) {{
          const init = {{ method: "POST", body, headers: {{ "Waypost-Receipt": "{receipt}" }} }};
          console.log(await (await POST(new Request("{site.receiver.origin}", init))).text());
        }}
    """

    with start(site, "verifyReceipt", then=then, cwd=tmp_path) as process:
        assert printed.output_of(process) == f"wrong_data\nPaying {data}\nalready_used\n"


def test_the_readme_outlives_the_server_s_crash_and_a_run_is_followed_to_its_end(
    stopped_site, start, key
):
    site, installation = stopped_site, stopped_site.installation
    flow = "from waypost.flow import *\norder = Flow('order', [Signal('paid')])"
    (installation.folder / "shop.py").write_text(flow)
    installation.environment["WAYPOST_FLOWS"] = "shop"
    site.grant(flow=["order"])
    installation.start()
    with start(site, "waypost.ask", README) as process:
        [approval] = until(lambda: site.shop.get("/approvals").json()["results"])
        installation.kill()
        assert "unavailable" in process.stderr.readline()
        installation.start()
        site.reviewer.vote(approval)

        assert printed.output_of(process) == "Refunding { amount: 120 }\n"

    then = """
        const other = await waypost.startRun({ flow: "order", key: "other", subjects: "order:7" });
        console.log((await waypost.cancelRun(other)).status, (await waypost.getRun(run.id)).status);
        console.log((await waypost.runs({ flow: "order" })).map((each) => each.key).join());
    """
    with start(site, "waypost.startRun", then=then) as process:
        assert printed.output_of(process).splitlines() == [
            "completed { paid: { amount: 120 } }",
            "cancelled completed",
            f"other,{key}/1042",
        ]

    installation.run("erase", "--subject", "order:7", "--reason", "Request 17")
    then = """
        const [other] = await waypost.runs({ key: "other" });
        const { name } = await waypost.waitForRun(other).catch((thrown) => thrown);
        console.log(other.erasedAt instanceof Date, name);
    """
    with start(site, "waypost.startRun", then=then) as process:
        assert printed.output_of(process).splitlines()[-1] == "true Erased"
