"""A real server and a headless Chromium, both on loopback."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
import urllib.error
import urllib.request

FRESHET = os.environ["FRESHET"]
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def send(url, body=None, method=None, headers=()):
    data = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json", **dict(headers)}
    try:
        with OPENER.open(
            urllib.request.Request(url, data, headers, method=method), timeout=120
        ) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        raise AssertionError(f"{url}: {error.read().decode()}") from None


def until(look, describe=lambda: ""):
    """Repeats `look` until it gives something true, and returns that."""
    deadline = time.monotonic() + 60
    while not (found := look()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting; {describe()}")
        time.sleep(0.05)
    return found


def start(command, pattern):
    """Returns the process, and the pattern's group in the first line of output to have it."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    for line in process.stdout:
        if match := re.search(pattern, line):
            return process, match[1]
    raise AssertionError(f"{command[0]} ended with {process.wait()}")


def stop(process):
    process.terminate()
    process.wait()
    process.stdout.close()


class Server:
    def __init__(self, token=None):
        # In memory, because creating a model waits for the disk.
        self.folder = tempfile.TemporaryDirectory(dir="/dev/shm")
        self.command = [FRESHET, "serve", "--listen", "127.0.0.1:0", "--durability", "periodic"]
        self.command += ["--data-dir", f"{self.folder.name}/data"]
        self.headers = {}
        if token:
            with open(f"{self.folder.name}/tokens", "w") as file:
                file.write(f"predict {token}\nadmin admin-{token}\n")
            self.command += ["--token-file", file.name]
            self.headers = {"Authorization": f"Bearer admin-{token}"}
        self.url = "http://127.0.0.1:0"
        self.start()

    def start(self):
        """After `stop`, it takes the same port again."""
        address = self.url.removeprefix("http://")
        self.process, self.url = start([*self.command, "--http", address], r"HTTP is at (\S+)")

    def stop(self):
        stop(self.process)

    def close(self):
        self.process.kill()
        self.stop()
        self.folder.cleanup()

    def call(self, method, **request):
        return send(f"{self.url}/v1/{method}", request, headers=self.headers)


class Browser:
    """Speaks WebDriver to chromedriver. Elements are named by CSS selectors."""

    def __init__(self):
        self.driver, port = start(["chromedriver", "--port=0"], r"successfully on port (\d+)")
        arguments = [
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--no-first-run",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        if os.geteuid() == 0:
            arguments.append("--no-sandbox")
        wanted = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": arguments},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
        }
        self.url = f"http://127.0.0.1:{port}/session"
        try:
            self.url += "/" + self.ask("", capabilities={"alwaysMatch": wanted})["sessionId"]
        except BaseException:
            stop(self.driver)
            raise

    def close(self):
        try:
            send(self.url, method="DELETE")
        finally:
            stop(self.driver)

    def ask(self, path, **body):
        return send(self.url + path, body)["value"]

    def open(self, url):
        self.ask("/url", url=url)

    def run(self, script, *arguments):
        return self.ask("/execute/sync", script=script, args=arguments)

    def devtools(self, command, **parameters):
        return self.ask("/goog/cdp/execute", cmd=command, params=parameters)

    def emulate(self, width=1400, height=900, scheme="light"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.devtools("Emulation.setEmulatedMedia", features=features)

    def element(self, selector):
        (element,) = self.ask("/element", using="css selector", value=selector).values()
        return f"/element/{element}"

    def click(self, selector):
        self.ask(self.element(selector) + "/click")

    def type(self, selector, text):
        """Replaces what an input holds. A newline presses Enter."""
        select_all = "\ue009a\ue000"
        self.ask(self.element(selector) + "/value", text=select_all + text.replace("\n", "\ue007"))

    def text(self, selector):
        """What can be seen of the first such element."""
        script = "const e = document.querySelector(arguments[0]);"
        return self.run(script + "return e?.checkVisibility() ? e.innerText : ''", selector)

    def wait_for(self, selector, text):
        until(lambda: text in self.text(selector), lambda: f"no {text!r} in {self.text('body')}")

    def series(self, canvas):
        """The points of each series in a chart."""
        script = "return Chart.getChart(arguments[0])?.data.datasets.map((set) => set.data)"
        return until(lambda: self.run(script, canvas), lambda: self.text("body"))

    def console(self):
        """The messages since the last call."""
        return [entry["message"] for entry in self.ask("/se/log", type="browser")]

    def requests(self):
        """Those that pages have made since the last call."""
        log = self.ask("/se/log", type="performance")
        events = [json.loads(entry["message"])["message"] for entry in log]
        return [
            e["params"]["request"] for e in events if e["method"] == "Network.requestWillBeSent"
        ]
