"""The dashboard, in a real browser against a real server."""

import math
import random
import unittest
import urllib.error
import urllib.request

from support import OPENER, Browser, Server, until

READING_CALLS = {
    "CompareShadow",
    "Explain",
    "GetConvergence",
    "GetModel",
    "ListFeatures",
    "ListModels",
    "Quote",
}


def parcel(dice):
    features = {"origin": dice.choice(["Oslo", "Oslo", "Rome"]), "kg": dice.uniform(1, 9)}
    return features, (1.5 if features["origin"] == "Oslo" else -1.5) - 0.3 * (features["kg"] - 5)


def priced_parcel(dice):
    features, log_odds = parcel(dice)
    price = 2000 * math.exp(dice.gauss(0, 0.4))
    return {**features, "price": price}, log_odds - 4 * math.log(price / 2000)


class DashboardTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.dice = random.Random(1)
        self.refusals = []  # Chromium logs each failed request, whatever the page does about it.
        self.requests = []
        self.browser.emulate()

    def tearDown(self):
        self.browser.open("about:blank")
        console, requests = self.browser.console(), self.requests + self.browser.requests()
        for message in console:
            self.assertTrue(any(refusal in message for refusal in self.refusals), message)
        # The browser draws some controls with images of its own.
        requests = [request for request in requests if not request["url"].startswith("data:")]
        self.assertTrue(requests)
        for request in requests:
            self.assertTrue(request["url"].startswith(self.server.url + "/"), request["url"])
            self.assertNotIn("?", request["url"])
            if request["method"] != "GET":
                self.assertIn(request["url"].rpartition("/")[2], READING_CALLS)
                self.assertNotIn('"track"', request["postData"])

    def serve(self, token=None):
        self.server = Server(token)
        self.addCleanup(self.server.close)

    def teach(self, model="default", events=3000, customer=parcel):
        for _ in range(events // 10):
            batch = [
                {"features": features, "label": self.dice.random() < 1 / (1 + math.exp(-log_odds))}
                for features, log_odds in (customer(self.dice) for _ in range(10))
            ]
            self.server.call("ObserveBatch", model=model, events=batch)

    def visit(self, model=""):
        self.browser.open(f"{self.server.url}/#{model}" if model else self.server.url)

    def wait_for_prediction(self, model="default", **request):
        probability = self.server.call("Predict", model=model, **request)["probability"]
        shown = f"{100 * probability:.3g}%"
        until(
            lambda: self.browser.text("#probability") == shown,
            lambda: (shown, self.browser.text("main")),
        )

    def wait_for_curve(self, window):
        convergence = self.server.call("GetConvergence", curve_window=window)
        points = convergence["curve" if window else "history"]
        lines = [
            [{"x": int(point["events"]), "y": point[field]} for point in points]
            for field in ("log_loss", "baseline_log_loss")
        ]
        until(lambda: self.browser.series("loss-chart") == lines)
        return convergence

    def test_an_empty_server_says_what_to_run_and_then_the_curve_moves(self):
        self.serve()
        self.visit()
        self.browser.wait_for("#empty", "freshet observe FILE")
        self.assertIn(f"{self.server.url}/v1/Observe", self.browser.text("#empty"))

        picture = "return document.getElementById('loss-chart').toDataURL()"
        self.teach(events=1000)
        self.wait_for_curve(100)
        self.assertEqual(self.browser.text("#empty"), "")
        before = self.browser.run(picture)
        self.teach(events=2000)
        convergence = self.wait_for_curve(100)
        self.assertNotEqual(self.browser.run(picture), before)

        self.assertEqual(self.browser.text("#advice"), convergence["advice"])
        self.assertEqual(self.browser.text("#state").upper(), convergence["state"])
        self.assertIn("3,000", self.browser.text("#figures"))
        bins = [{"x": bin["predicted"], "y": bin["observed"]} for bin in convergence["reliability"]]
        self.assertEqual(self.browser.series("calibration-chart")[0], bins)
        for window in (1000, 0):
            self.browser.click(f"#window [value='{window}']")
            self.wait_for_curve(window)

    def test_the_form_starts_filled_and_predicts_what_is_typed(self):
        self.serve()
        self.teach()
        self.visit()
        self.browser.wait_for("#explanation", "origin Oslo")
        kg = float(self.browser.run("return document.querySelector('[aria-label=kg]').value"))
        self.assertAlmostEqual(kg, 5, delta=0.3)
        self.wait_for_prediction(features={"origin": "Oslo", "kg": kg})
        self.assertIn("origin Rome", self.browser.text("#influence"))

        self.browser.type("#trial [aria-label=origin]", "Rome")
        self.browser.type("#trial [aria-label=kg]", "8.5\n")
        self.wait_for_prediction(features={"origin": "Rome", "kg": 8.5})
        self.assertIn("kg 8.5", self.browser.text("#explanation"))

        self.browser.click("#add-feature")
        self.browser.type("#trial [aria-label=Feature]:not([readonly])", "colour")
        self.browser.type("#trial [aria-label=Value]", "red")
        self.browser.click("#predict")
        self.browser.wait_for("#explanation", "colour red\nnew")

        self.refusals = ["status of 400"]
        self.browser.type("#trial [aria-label=kg]", "heavy\n")
        self.browser.wait_for("#explanation .error", '"kg"')
        self.assertEqual(self.server.call("GetModel")["version"], "3000")

    def test_names_like_tags_are_text(self):
        name, value = "<img src=x onerror=alert(1)>", "</td><script>alert(2)</script>"

        def customer(dice):
            marked = dice.random() < 0.7
            return {name: value if marked else "<b>", "__proto__": "x"}, 2 if marked else -2

        self.serve()
        self.server.call("UpdateModel", config={"segment_feature": name})
        self.teach(customer=customer)
        self.visit()
        self.wait_for_prediction(features={name: value, "__proto__": "x"})
        for panel in ("#influence", "#explanation", "#segments"):
            self.assertIn(name, self.browser.text(panel))
            self.assertIn(value, self.browser.text(panel))
        self.assertEqual(
            self.browser.run("return document.querySelectorAll('main :is(img, script, b)').length"),
            0,
        )

        self.browser.emulate(width=320, scheme="dark")
        until(lambda: self.browser.run("return document.documentElement.scrollWidth <= innerWidth"))

    def test_a_pricing_model_shows_demand_and_decisions(self):
        self.serve()
        self.server.call("CreateModel", name="quotes", config={"price_feature": "price"})
        self.teach("quotes", customer=priced_parcel)
        self.server.call("Quote", model="quotes", min_price=1000, max_price=4000, track=True)
        self.visit()
        self.browser.wait_for("#decisions", "Awaiting feedback\n1")
        self.browser.wait_for("#explanation", "95% interval")

        # With no range given, it finds the one in which customers change their minds.
        acceptance, low, high = self.browser.series("acceptance-chart")
        self.assertGreater(acceptance[0]["y"], 0.9)
        self.assertLess(acceptance[-1]["y"], 0.15)
        for point, below, above in zip(acceptance, low, high, strict=True):
            self.assertTrue(below["y"] < point["y"] < above["y"])

        self.browser.type("#trial [aria-label=kg]", "3")
        self.browser.type("#min-price", "1500")
        self.browser.type("#max-price", "6000")
        self.browser.type("#cost", "1200\n")
        terms = {"cost": 1200, "min_price": 1500, "max_price": 6000, "explore": False}
        quote = self.server.call(
            "Quote", model="quotes", features={"origin": "Oslo", "kg": 3}, **terms
        )
        best = [{"x": quote["price"], "y": quote["expected_profit"]}]
        until(lambda: self.browser.series("profit-chart")[1] == best)

        # Quotes without labels would make the server think that the model had stalled.
        def calls(name):
            self.requests += self.browser.requests()
            return sum(request["url"].endswith(name) for request in self.requests)

        self.browser.wait_for("#explanation", f"price {quote['price']:.0f}")
        quotes, lists = calls("Quote"), calls("ListModels")
        until(lambda: calls("ListModels") >= lists + 2)
        self.assertEqual(calls("Quote"), quotes)

    def test_a_ranking_model_starts_with_a_query(self):
        self.serve()
        for _ in range(300):
            wanted = self.dice.choice(["Aster", "Aster", "Dune"])
            page = [
                {"features": {"id": brand, "brand": brand}, "label": brand == wanted}
                for brand in self.dice.sample(["Aster", "Dune"], k=2)
            ]
            self.server.call("ObserveBatch", events=page, ranked=True, query=wanted)
        self.visit()
        self.browser.wait_for("#explanation", "brand matches query")
        self.assertEqual(
            self.browser.run("return document.querySelector('#trial [aria-label*=matches]')"), None
        )

    def test_a_sparse_model_starts_with_its_entries(self):
        self.serve()
        for _ in range(300):
            word = self.dice.choice(["good", "poor"])
            self.server.call("Observe", sparse={word: 1}, label=word == "good")
        self.visit()
        self.wait_for_prediction(sparse={"good": 1, "poor": 1})
        self.browser.type("#trial [aria-label=good]", "0.25\n")
        self.wait_for_prediction(sparse={"good": 0.25, "poor": 1})

    def test_a_shadow_is_compared_with_its_source(self):
        self.serve()
        self.server.call(
            "CreateModel", name="blind", config={"shadow_of": "default", "ignore": ["origin"]}
        )
        self.teach()
        self.visit("default")
        self.browser.wait_for("#models", "blind")
        self.browser.click("#models [href='#blind']")
        self.browser.wait_for("#shadow", "Worse")
        self.browser.wait_for("#shadow", self.server.call("CompareShadow", name="blind")["advice"])
        self.browser.click("#shadow a")
        self.browser.wait_for("#name", "default")
        self.assertEqual(self.browser.text("#shadow"), "")

    def test_thousands_of_models_can_be_searched(self):
        self.serve()
        for number in range(2100):
            self.server.call("CreateModel", name=f"shop-{number:04}")
        self.teach("shop-2099", events=300)
        self.visit()
        self.browser.wait_for("#name", "shop-2099")
        self.browser.wait_for("#models-note", "20 of 2,101")
        self.browser.type("#model-filter", "P-1234")
        self.browser.click("#models a")
        self.browser.wait_for("#empty", "--model shop-1234")

        self.refusals = ["status of 404"]
        self.server.call("DeleteModel", name="shop-1234")
        self.browser.wait_for("#problem", "shop-1234")
        self.assertEqual(self.browser.text("#empty"), "")

    def test_it_asks_for_a_token_and_outlasts_a_restart(self):
        token = "0123456789abcdef"
        self.refusals = ["status of 401", "status of 503", "net::ERR_"]
        self.serve(token)
        self.teach(events=300)
        self.visit()
        self.browser.wait_for("#sign-in", "needs a token")
        self.browser.type("#token", "wrong\n")
        self.browser.wait_for("#token-error", "does not know that token")
        self.browser.type("#token", token + "\n")
        self.browser.wait_for("#figures", "300")
        self.assertNotIn(
            token,
            self.browser.run(
                "return location.href + document.cookie + JSON.stringify(localStorage)"
            ),
        )

        self.server.stop()
        self.browser.wait_for("#away", "not answering")
        self.server.start()
        self.teach(events=100)
        self.browser.wait_for("#figures", "400")
        self.browser.wait_for("#connection", "Live")


class FilesTest(unittest.TestCase):
    def test_files_have_a_strict_policy_and_are_for_this_site(self):
        server = Server()
        self.addCleanup(server.close)
        with OPENER.open(server.url) as page:
            policy = page.headers["Content-Security-Policy"]
        self.assertIn("default-src 'none'", policy)
        self.assertNotIn("unsafe", policy)
        with OPENER.open(f"{server.url}/dashboard/copyright") as licence:
            self.assertIn(b"Chart.js Contributors", licence.read())
        with self.assertRaisesRegex(urllib.error.HTTPError, "403"):
            OPENER.open(urllib.request.Request(server.url, headers={"Host": "other.example"}))


if __name__ == "__main__":
    unittest.main()
