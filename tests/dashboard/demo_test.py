"""`freshet demo`, as a person and as a script run it."""

import json
import os
import signal
import subprocess
import tempfile
import unittest

from support import FRESHET, OPENER, send


class DemoTest(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())

    def start(self, *arguments):
        demo = subprocess.Popen(
            [FRESHET, "demo", *arguments],
            env={**os.environ, "TMPDIR": self.folder},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.enterContext(demo)
        self.addCleanup(demo.kill)
        return demo

    def finish(self, demo):
        """The rest of the output of a demo that must end well and leave nothing behind."""
        output, errors = demo.stdout.read(), demo.stderr.read()
        self.assertEqual((demo.wait(), errors, os.listdir(self.folder)), (0, "", []))
        return output

    def check_story(self, name, customers, segments):
        demo = self.start(name, "--customers", str(customers), "--pace", "0", "--json", "--stay")
        start, *lines, end = (json.loads(demo.stdout.readline()) for _ in range(23))
        self.assertEqual(lines.pop(10), {"event": "change", "customers": customers // 2})
        self.assertEqual(
            (end["event"], end["customers"], end["finished"]), ("end", customers, True)
        )
        for takings in ("freshet", "fixed", "oracle"):
            self.assertAlmostEqual(
                sum(span[takings] for span in lines) / 20, end[takings] / customers
            )
        for span in lines[9], lines[19]:
            self.assertTrue(span["fixed"] < span["freshet"] <= span["oracle"], span)
        self.assertGreater(abs(lines[10]["oracle"] / lines[9]["oracle"] - 1), 0.15)

        with OPENER.open(start["dashboard"]) as page:
            self.assertIn(b"<title>Freshet", page.read())
        url = start["dashboard"].partition("#")[0] + "v1/GetConvergence"
        found = send(url, {"model": start["model"]})["segments"]
        self.assertEqual({segment["value"] for segment in found if not segment["other"]}, segments)
        demo.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(demo), "")

    def test_shipping_beats_the_fixed_price_before_and_after_the_change(self):
        self.check_story("shipping", 6000, {"standard", "plus", "business"})

    def test_search_beats_the_fixed_page_before_and_after_the_change(self):
        self.check_story("search", 3000, {"student", "family", "business", "enthusiast"})

    def test_it_ends_by_itself_and_the_seed_chooses_the_customers(self):
        def fixed_and_oracle(seed):
            output = self.finish(self.start("shipping", "--customers", "20", "--seed", seed))
            self.assertRegex(output, r"Dashboard +http://127\.0\.0\.1:\d+/#shipping")
            self.assertIn("Over 20 customers", output)
            rows = [
                line.split()[2:4] for line in output.splitlines() if line.endswith("WARMING_UP")
            ]
            self.assertEqual(len(rows), 20)
            return rows

        self.assertEqual(fixed_and_oracle("5"), fixed_and_oracle("5"))
        self.assertNotEqual(fixed_and_oracle("5"), fixed_and_oracle("6"))

    def test_a_signal_ends_it_early_and_cleanly(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            demo = self.start("search", "--pace", "1", "--json", "--stay")
            demo.stdout.readline()
            self.assertEqual(len(os.listdir(self.folder)), 1)
            demo.send_signal(number)
            self.assertFalse(json.loads(self.finish(demo))["finished"])

    def test_a_reader_that_leaves_ends_it_cleanly(self):
        demo = self.start("shipping", "--customers", "2000")
        demo.stdout.close()
        self.assertEqual((demo.wait(), os.listdir(self.folder)), (1, []))

    def test_bad_arguments_are_named(self):
        for arguments, cause in (
            ([], "NAME"),
            (["fishing"], "shipping"),
            (["search", "--customers", "19"], "--customers"),
            (["search", "--pace", "-1"], "--pace"),
        ):
            demo = self.start(*arguments)
            self.assertIn(cause, demo.stderr.read())
            self.assertEqual(demo.wait(), 2)


if __name__ == "__main__":
    unittest.main()
