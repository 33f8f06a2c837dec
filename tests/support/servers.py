"""Ports, processes and servers for the tests that are written in Python."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_FOLDER", ROOT / "build"))
FRESHET = BUILD / "freshet"
TOOLS = ROOT / "build/tools"
READY = "Freshet is listening on"

# CTest reports a test that exits with this as skipped.
SKIPPED = 77

_held = []


def free_port():
    """A loopback port that a server can bind, also after a restart, and no other test is given."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _held.append(holder)
    return holder.getsockname()[1]


def environment(**more):
    """Without the user's proxies and settings, and with the tools that `./dev test` fetches."""
    path = f"{os.environ['PATH']}:{TOOLS}/usr/bin:{TOOLS}/usr/sbin:{TOOLS}/conda/bin"
    return {"PATH": path, "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1", **more}


def until(look, describe=lambda: ""):
    """Repeats `look` until it gives something true, and returns that."""
    deadline = time.monotonic() + 120
    while not (found := look()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting; {describe()}")
        time.sleep(0.02)
    return found


def post(port, call, body, token=None):
    headers = {"Content-Type": "application/json"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/v1/{call}", json.dumps(body).encode(), headers
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(request, timeout=60) as response:
        return json.load(response)


class Job:
    """A process with its children, whose output goes to the file `log`."""

    def __init__(self, command, log, **options):
        self.log = Path(log)
        options.setdefault("env", environment())
        options.setdefault("stdin", subprocess.DEVNULL)
        with self.log.open("w") as file:
            options.setdefault("stdout", file)
            self.process = subprocess.Popen(command, stderr=file, start_new_session=True, **options)

    def output(self):
        return self.log.read_text(errors="replace")

    def ended(self):
        return self.process.poll() is not None

    def wait_for(self, text):
        until(lambda: text in self.output() or self.ended(), self.output)
        assert text in self.output(), f"no {text!r} in:\n{self.output()}"
        return self

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()
