"""Runs what deploy/ describes, as far as that can be done with no container engine."""

import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import unittest
import urllib.error
from pathlib import Path

from containers import DOCKERFILE, IMAGE_ENV, Machine, from_compose, from_kubernetes, output_of
from servers import FRESHET, READY, ROOT, SKIPPED, environment, post, until

EVENT = {"features": {"city": "Oslo"}, "label": True}


def succeeds(*command):
    return subprocess.run(command, env=environment(), capture_output=True).returncode == 0


class Fixture(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.deploy = self.folder / "deploy"
        self.secrets = self.deploy / "secrets"
        ignore = shutil.ignore_patterns("secrets", ".env")
        shutil.copytree(ROOT / "deploy", self.deploy, ignore=ignore)
        subprocess.run([self.deploy / "make-secrets"], check=True)

    def load(self, containers):
        self.machine = Machine(self.folder, containers)
        self.addCleanup(self.machine.close)
        return self.machine.of("freshet")

    def compose(self, folder):
        return self.load(from_compose(self.deploy / folder / "compose.yaml"))

    def kubernetes(self, folder):
        return self.load(from_kubernetes(self.deploy / folder, self.secrets))

    def call(self, node, name, body, role="observe"):
        token = role and (self.secrets / f"{role}-token").read_text()
        return post(self.machine.ports[node.host, 8051], name, body, token)

    def check(self, node):
        """It has only settings that exist, passes its probes, and keeps strangers out."""
        flags = re.findall(r"^ +(--[\w-]+)", output_of(FRESHET, "serve", "--help"), re.M)
        for name in IMAGE_ENV | node.env:
            if name.startswith("FRESHET_"):
                self.assertIn(name.lower().replace("freshet", "-").replace("_", "-"), flags)

        if "healthcheck" in node.spec:
            *command, script = node.spec["healthcheck"]["test"][1:]
            script = script.replace("/8051", f"/{self.machine.ports[node.host, 8051]}")
            self.assertTrue(succeeds(*command, script))
        else:
            for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
                address = (
                    f"127.0.0.1:{self.machine.ports[node.host, node.spec[probe]['grpc']['port']]}"
                )
                answer = output_of("grpcurl", "-plaintext", address, "grpc.health.v1.Health/Check")
                self.assertEqual(json.loads(answer), {"status": "SERVING"})

        with self.assertRaisesRegex(urllib.error.HTTPError, "401"):
            self.call(node, "Predict", {}, role=None)


class OneServer(Fixture):
    def serve_twice(self, node):
        self.assertIn(IMAGE_ENV["FRESHET_DATA_DIR"], node.volumes)
        for version in ("1", "2"):
            job = self.machine.start(node).wait_for(READY)
            self.check(node)
            self.assertEqual(self.call(node, "Observe", EVENT)["version"], version)
            job.signal(signal.SIGTERM)
            self.assertEqual(job.process.wait(), 0)

    def test_compose(self):
        self.serve_twice(*self.compose("."))

    def test_kubernetes(self):
        self.serve_twice(*self.kubernetes("kubernetes"))

    def test_prometheus_scrapes_the_server(self):
        (node,) = self.compose(".")
        (prometheus,) = self.machine.of("prom/prometheus")
        (grafana,) = self.machine.of("grafana/grafana")
        self.machine.start(node).wait_for(READY)
        self.call(node, "Observe", EVENT)
        job = self.machine.start(prometheus)
        source = grafana.files["/etc/grafana/provisioning/datasources/freshet.yml"]
        url = self.machine.localise(grafana, re.search(r"url: (.*)", source)[1])
        query = ["promtool", "query", "instant", url, 'freshet_events_total{job="freshet"}']
        until(lambda: succeeds(*query) and "=> 1 @" in output_of(*query), job.output)

    def test_the_image_will_not_start_open_to_all(self):
        self.assertRegex(DOCKERFILE, r"\nUSER [1-9]")
        env = environment(**IMAGE_ENV | {"FRESHET_DATA_DIR": str(self.folder / "data")})
        result = subprocess.run([FRESHET, "serve"], env=env, capture_output=True, timeout=60)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(b"--allow-unauthenticated", result.stderr)

    def test_compose_publishes_only_on_loopback(self):
        for file in ("compose.yaml", "cluster/compose.yaml"):
            ports = [p for c in from_compose(self.deploy / file) for p in c.spec.get("ports", [])]
            self.assertEqual({port["host_ip"] for port in ports}, {"127.0.0.1"})

    def test_secrets_are_private_and_kept(self):
        before = {file: file.read_text() for file in self.secrets.iterdir()}
        subprocess.run([self.deploy / "make-secrets"], check=True)
        self.assertEqual({file: file.read_text() for file in self.secrets.iterdir()}, before)
        for path in (self.secrets, self.deploy / "cluster/.env"):
            self.assertEqual(path.stat().st_mode & 0o077, 0)


class Cluster(Fixture):
    def start_brokers(self):
        brokers = self.machine.of("nats")
        jobs = [self.machine.start(broker) for broker in brokers]
        for broker, job in zip(brokers, jobs, strict=True):
            url = f"http://127.0.0.1:{self.machine.ports[broker.host, 8222]}"
            until(lambda url=url: succeeds("curl", "-f", f"{url}/healthz"), job.output)
            state = json.loads(output_of("curl", "-s", f"{url}/jsz"))
            self.assertEqual(state["meta_cluster"]["cluster_size"], 3)
            address = ("127.0.0.1", self.machine.ports[broker.host, 4222])
            with socket.create_connection(address) as client:
                self.assertIn(b'"auth_required":true', client.recv(1 << 16))

    def serve(self, nodes):
        self.start_brokers()
        for job in [self.machine.start(node) for node in nodes]:
            job.wait_for(READY)
        self.assertEqual(len(nodes), 3)
        for version, node in enumerate(nodes, 1):
            self.check(node)
            self.assertEqual(int(self.call(node, "Observe", EVENT)["version"]), version)
        question = {"features": EVENT["features"], "min_version": 3}
        answers = {self.call(node, "Predict", question)["probability"] for node in nodes}
        self.assertEqual(len(answers), 1)

    def test_compose(self):
        self.serve(self.compose("cluster"))

    def test_kubernetes(self):
        self.serve(self.kubernetes("cluster"))


if __name__ == "__main__":
    for tool in ("docker-compose", "kubectl", "grpcurl"):
        if not shutil.which(tool, path=environment()["PATH"]):
            print(f"skipped: there is no {tool}, which `./dev test` fetches if it finds micromamba")
            sys.exit(SKIPPED)
    unittest.main()
