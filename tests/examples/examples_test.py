"""Runs the examples in other languages against a real server, which comes and goes."""

import contextlib
import csv
import io
import json
import random
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

from servers import FRESHET, READY, ROOT, Job, environment, free_port, post, until

FALLBACK = 0.3


def event(number):
    features = {
        "city": ["Oslo", "Bodø", 'say "hi" \\'][number % 3],
        "kg": 1.5 * number,
        "member": number % 2 == 0,
        "tags": ["fragile", f"t{number % 4}"],
        "user": {"age": 20 + number, "note": None},
    }
    return {"event_id": f"order-{number}", "features": features, "label": number % 3 == 0}


class Relay:
    """Passes connections on to a port, and loses the answers while `deaf()` is true."""

    def __init__(self, target):
        self.target = target
        self.deaf = lambda: False
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with self.listener, contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                threading.Thread(target=self.join, args=[client], daemon=True).start()

    def join(self, client):
        with client, contextlib.suppress(OSError), socket.socket() as server:
            server.connect(("127.0.0.1", self.target))
            threading.Thread(target=self.copy, args=[client, server, False], daemon=True).start()
            self.copy(server, client, True)

    def copy(self, source, sink, answers):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if not (answers and self.deaf()):
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class Fixture(unittest.TestCase):
    port_name = "grpc"

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.ports = {"grpc": free_port(), "http": free_port()}
        self.relay = Relay(self.ports[self.port_name])
        self.addCleanup(self.relay.listener.shutdown, socket.SHUT_RDWR)

    def serve(self, *flags):
        addresses = [f"127.0.0.1:{port}" for port in self.ports.values()]
        command = [FRESHET, "serve", "--listen", addresses[0], "--http", addresses[1], *flags]
        self.server = Job(command, self.folder / "server.log", cwd=self.folder)
        self.addCleanup(self.server.kill)
        self.server.wait_for(READY)

    def call(self, name, /, **body):
        return post(self.ports["http"], name, body)

    def version(self):
        return int(self.call("GetModel")["version"])

    def start(self, *arguments, **settings):
        scheme = "https" if "FRESHET_TLS_CA" in settings else "http"
        address = f"localhost:{self.relay.port}"
        env = environment(FRESHET_SERVER=address, FRESHET_URL=f"{scheme}://{address}", **settings)
        env["PYTHONPATH"] = str(ROOT / "build/python")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.example = Job([*self.command, *arguments], self.folder / "log", env=env, **pipes)
        self.enterContext(self.example.process)
        self.addCleanup(self.example.kill)

    def crash_before_answering(self, send):
        """The server learns what `send` sends, is killed with the answer lost, and comes back."""
        before = self.version()
        lost = threading.Event()

        # What comes before the learning, such as HTTP/2's handshake, must get through.
        def deaf():
            if self.version() > before:
                lost.set()
            return lost.is_set()

        self.relay.deaf = deaf
        send()
        until(lost.is_set, self.example.output)
        self.server.kill()
        self.relay.deaf = lambda: False
        self.serve()


class Client:
    """What every language's example does."""

    def send(self, request):
        print(json.dumps(request), file=self.example.process.stdin, flush=True)

    def receive(self):
        line = self.example.process.stdout.readline()
        self.assertTrue(line, self.example.output())
        return json.loads(line)

    def ask(self, request):
        self.send(request)
        return self.receive()

    def assert_fails(self, request, message):
        out, _ = self.example.process.communicate(json.dumps(request))
        self.assertEqual((self.example.process.returncode, out), (1, ""))
        self.assertIn(message, self.example.output())

    def test_learns_each_event_once_across_a_crash(self):
        self.serve()
        self.start("observe")
        answers = [self.ask(event(number)) for number in range(5)]
        self.crash_before_answering(lambda: self.send(event(5)))
        answers.append(self.receive())
        answers += [self.ask(event(number)) for number in range(6, 10)]
        self.assertEqual([int(answer["version"]) for answer in answers], list(range(1, 11)))
        self.assertTrue(answers[5]["duplicate"])

        self.call("CreateModel", name="direct")
        self.call("ObserveBatch", model="direct", events=[event(number) for number in range(10)])
        events = [{"features": event(number)["features"]} for number in range(12)]
        self.assertEqual(
            self.call("PredictBatch", events=events),
            self.call("PredictBatch", model="direct", events=events),
        )

    def test_falls_back_while_the_server_is_away(self):
        question = {"features": event(1)["features"]}
        self.start("predict")
        self.assertEqual(self.ask(question), {"probability": FALLBACK})

        self.serve()
        self.call("Observe", **event(1))
        expected = self.call("Predict", **question)["probability"]
        self.assertNotEqual(expected, FALLBACK)
        until(lambda: self.ask(question)["probability"] == expected)

        # The connection stays open, so only the deadline can end this call.
        self.server.signal(signal.SIGSTOP)
        stat = Path(f"/proc/{self.server.process.pid}/stat")
        until(lambda: ") T " in stat.read_text())
        self.assertEqual(self.ask(question), {"probability": FALLBACK})
        self.server.signal(signal.SIGCONT)
        until(lambda: self.ask(question)["probability"] == expected)

    def test_does_not_retry_a_bad_event(self):
        self.serve()
        self.start("observe")
        self.ask(event(0))
        self.assert_fails({**event(1), "features": {"kg": "heavy"}}, "categorical")
        self.assertEqual(self.version(), 1)

    def test_refuses_an_event_with_no_id(self):
        self.serve()
        self.start("observe")
        self.assert_fails({**event(0), "event_id": ""}, "needs an id")
        self.assertEqual(self.version(), 0)

    def test_uses_tls_and_a_token(self):
        subprocess.run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
            " -out cert.pem -subj /CN=localhost -addext subjectAltName=DNS:localhost"
            " && echo observe 0123456789abcdef >tokens",
            shell=True,
            cwd=self.folder,
            check=True,
            capture_output=True,
        )
        self.serve("--tls-cert", "cert.pem", "--tls-key", "key.pem", "--token-file", "tokens")
        roots = str(self.folder / "cert.pem")
        self.start("observe", FRESHET_TLS_CA=roots, FRESHET_TOKEN="0123456789abcdef")
        self.assertEqual(int(self.ask(event(0))["version"]), 1)

        # A fallback would hide the mistake. One may come first, while the connection is made.
        self.start("predict", FRESHET_TLS_CA=roots, FRESHET_TOKEN="not-the-right-token")
        until(lambda: self.send({"features": {}}) or not self.example.process.stdout.readline())
        self.assertEqual(self.example.process.wait(), 1)
        self.assertIn("UNAUTHENTICATED", self.example.output())


class Python(Client, Fixture):
    command = [sys.executable, ROOT / "examples/python/client.py"]


class Node(Client, Fixture):
    command = ["node", ROOT / "examples/node/client.js"]


class Curl(Client, Fixture):
    command = [ROOT / "examples/curl/client"]
    port_name = "http"


class Pandas(Fixture):
    command = [sys.executable, ROOT / "examples/python/frames.py"]

    def test_a_frame_teaches_what_its_rows_would_across_a_crash(self):
        dice = random.Random(1)
        choices = {
            "city": ["Oslo", "Bodø", "Washington, DC", None],
            "kg": [0.5, 2.25, 40, None],
            "items": [1, 2, 3],
            "member": [True, False],
            "gift": [True, False, None],
            "empty": [None],
        }
        rows = [{name: dice.choice(of) for name, of in choices.items()} for _ in range(10_500)]
        labels = [dice.random() < (0.7 if row["gift"] else 0.2) for row in rows]
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow([*choices, "bought"])
        writer.writerows([*row.values(), int(y)] for row, y in zip(rows, labels, strict=True))

        self.serve()
        self.start("-", "bought", "1")

        def send():
            with self.example.process.stdin as pipe:
                pipe.write(text.getvalue())

        self.crash_before_answering(send)
        scored = list(csv.DictReader(self.example.process.stdout))
        self.assertEqual(self.example.process.wait(), 0, self.example.output())
        self.assertEqual(self.version(), len(rows))

        self.call("CreateModel", name="direct")
        events = [{"features": row, "label": y} for row, y in zip(rows, labels, strict=True)]
        self.call("ObserveBatch", model="direct", events=events)
        expected = self.call("PredictBatch", model="direct", events=events)["probabilities"]
        self.assertTrue([float(row["probability"]) for row in scored] == expected)


if __name__ == "__main__":
    unittest.main()
