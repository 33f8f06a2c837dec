"""The containers that the files in deploy/ describe, run as processes on loopback.

Each keeps its command, variables and mounted files. Its paths lead into a folder of its own, and
its host name and ports to free ports.
"""

import collections
import dataclasses
import json
import re
import subprocess
from pathlib import Path

import yaml
from servers import FRESHET, ROOT, Job, environment, free_port

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()
IMAGE_ENV = dict(re.findall(r"(\w+)=(\S+)", re.search(r"^ENV (.*)", DOCKERFILE, re.M)[1]))
IMAGE_ARGS = json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.M)[1])
IMAGE_VOLUME = re.search(r"^VOLUME (.*)", DOCKERFILE, re.M)[1]


@dataclasses.dataclass
class Container:
    host: str
    image: str  # With no tag.
    args: list
    env: dict
    files: dict  # The text at each path.
    volumes: list
    spec: dict


def output_of(*command):
    return subprocess.check_output(command, env=environment(), text=True)


def from_compose(file):
    config = json.loads(output_of("docker-compose", "-f", file, "config", "--format", "json"))
    for name, spec in config["services"].items():
        mounts = spec.get("volumes", [])
        paths = {m["target"]: m["source"] for m in mounts if m["type"] == "bind"}
        for secret in spec.get("secrets", []):
            paths[secret["target"]] = config["secrets"][secret["source"]]["file"]
        yield Container(
            name,
            "freshet" if "build" in spec else spec["image"].split(":")[0],
            spec.get("command") or [],
            spec.get("environment", {}),
            {target: Path(source).read_text() for target, source in paths.items()},
            [m["target"] for m in mounts if m["type"] == "volume"],
            spec,
        )


def from_kubernetes(folder, secrets):
    """`secrets` is the folder from which the Secret "freshet" is made."""
    objects = list(yaml.safe_load_all(output_of("kubectl", "kustomize", folder)))
    data = {o["metadata"]["name"]: o["data"] for o in objects if o["kind"] == "ConfigMap"}
    data["freshet"] = {file.name: file.read_text() for file in secrets.iterdir()}
    for workload in (o for o in objects if o["kind"] in ("StatefulSet", "Deployment")):
        for number in range(workload["spec"]["replicas"]):
            yield pod(f"{workload['metadata']['name']}-{number}", workload["spec"], data)


def pod(name, workload, data):
    (spec,) = workload["template"]["spec"]["containers"]
    host = f"{name}.{workload.get('serviceName', 'pod')}"
    env = {}
    for variable in spec["env"]:
        match variable:
            case {"value": text}:
                value = re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], text)
            case {"valueFrom": {"secretKeyRef": secret}}:
                value = data[secret["name"]][secret["key"]]
            case _:
                field = variable["valueFrom"]["fieldRef"]["fieldPath"]
                value = {"metadata.name": name, "status.podIP": host}[field]
        env[variable["name"]] = value

    sources = {volume["name"]: volume for volume in workload["template"]["spec"]["volumes"]}
    files, volumes = {}, []
    for mount in spec["volumeMounts"]:
        path = mount["mountPath"]
        match sources.get(mount["name"]):
            case {"secret": {"secretName": secret, "items": items}}:
                files |= {f"{path}/{item['path']}": data[secret][item["key"]] for item in items}
            case {"configMap": {"name": config}}:
                files |= {f"{path}/{key}": text for key, text in data[config].items()}
            case _:
                volumes.append(path)
    image = spec["image"].split(":")[0]
    return Container(host, image, spec.get("args", []), env, files, volumes, spec)


class Machine:
    def __init__(self, folder, containers):
        self.folder = folder
        self.containers = list(containers)
        self.ports = collections.defaultdict(free_port)  # By host and the container's own port.
        self.jobs = []

    def close(self):
        for job in self.jobs:
            job.kill()

    def of(self, image):
        return [container for container in self.containers if container.image == image]

    def localise(self, container, text):
        hosts = "|".join(re.escape(other.host) for other in self.containers)

        def address(found):
            return f"127.0.0.1:{self.ports[found[1] or container.host, int(found[2])]}"

        text = re.sub(rf"(?:0\.0\.0\.0|127\.0\.0\.1|\b({hosts})):(\d+)", address, text)
        paths = "|".join(map(re.escape, [*container.files, *container.volumes, IMAGE_VOLUME]))
        return re.sub(paths, lambda found: f"{self.folder}/{container.host}{found[0]}", text)

    def start(self, container):
        root = self.folder / container.host
        root.mkdir(exist_ok=True)
        for path in container.volumes:
            (root / path[1:]).mkdir(exist_ok=True)
        for path, text in container.files.items():
            (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
            (root / path[1:]).write_text(self.localise(container, text).replace("15s", "200ms"))

        # What each image runs.
        program, args, env = {
            "freshet": (FRESHET, IMAGE_ARGS, IMAGE_ENV),
            "nats": ("nats-server", [], {}),
            "prom/prometheus": (
                "prometheus",
                [
                    "--config.file=/etc/prometheus/prometheus.yml",
                    "--storage.tsdb.path=series",
                    "--web.listen-address=0.0.0.0:9090",
                ],
                {},
            ),
        }[container.image]
        args = [self.localise(container, arg) for arg in container.args or args]
        env = {name: self.localise(container, text) for name, text in (env | container.env).items()}
        self.jobs.append(Job([program, *args], root / "log", cwd=root, env=environment(**env)))
        return self.jobs[-1]
