"""An operator at the stuck panel, who checks it against `doctor` and /metrics at every look."""

import io
import json
import re
from html import unescape

from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families

from approvals.uptime import disk
from tests.admin.staff import Staff, fields_of
from tests.support import cast


def doctor(*options):
    """What it prints, and its exit status."""
    out = io.StringIO()
    try:
        call_command("doctor", *options, stdout=out)
    except SystemExit as ending:
        return out.getvalue(), ending.code
    return out.getvalue(), 0


def counting_queries():
    """Always with the check of the disk, which would otherwise come once in a real minute."""
    disk.doubt()
    return CaptureQueriesContext(connection)


def samples(text):
    """Each value by its name, without `waypost_`, and its labels' values, ordered by label."""
    return {
        " ".join([name.removeprefix("waypost_"), *(labels[key] for key in sorted(labels))]): value
        for family in text_string_to_metric_families(text)
        for name, labels, value, *_ in family.samples
    }


class Operator(Staff):
    def scrapes(self):
        headers = {"Authorization": f"Bearer {cast.api_of(self.person).token}"}
        answer = Client().get("/metrics", headers=headers)
        assert answer.status_code == 200
        return answer.text

    def measures(self):
        return samples(self.scrapes())

    def sees(self, part="stuck"):
        """The ids under each cause."""
        printed, status = doctor("--json")
        report, page = json.loads(printed), self.get("/admin/stuck/")
        assert status == bool(report["stuck"])
        assert ("Nothing is stuck" in page.text) == (not report["stuck"])
        listed = {}
        for row in report[part]:
            listed.setdefault(row["cause"], []).append(row["id"])
        shown = {section.cause.code: section.count for section in page.context[part]}
        assert shown == {cause: len(ids) for cause, ids in listed.items()}
        if part == "stuck":
            gauges = {key[6:]: n for key, n in self.measures().items() if key.startswith("stuck ")}
            assert {cause: count for cause, count in gauges.items() if count} == shown
        return listed

    def reads(self, cause):
        section = self._section(cause)
        return " ".join(unescape(re.sub(r"<[^>]+>", "", section)).split())

    def opens(self, cause, button, **more):
        """Press a button under a cause's first group, with its rows ticked as they come."""
        form = self._section(cause).partition("</form>")[0]
        [fix] = re.findall(rf'name="fix" value="(\w+)">{button}…', form)
        rows = re.findall(r'name="row" value="([^"]+)"', form)
        shown = re.findall(r'name="shown" value="([^"]+)"', form)
        sent = {"cause": cause, "fix": fix, "row": rows, "shown": shown, **more}
        return self.get("/admin/stuck/mend/", sent)

    def confirms(self, page, reason="Mended the cause.", **fields):
        address = f"{page.request['PATH_INFO']}?{page.request['QUERY_STRING']}"
        return self.post(address, {**fields_of(page), "reason": reason, **fields}, follow=True)

    def presses(self, cause, button, **fields):
        """In two tabs, of which only one may act. Gives the page after the first."""
        page, other_tab = self.opens(cause, button), self.opens(cause, button)
        first = self.confirms(page, **fields)
        assert "done for" not in self.confirms(other_tab, **fields).text
        return first

    def _section(self, cause):
        page = self.get("/admin/stuck/").text
        return re.search(rf'id="{cause}".*?>(.*?)</section>', page, re.DOTALL)[1]
