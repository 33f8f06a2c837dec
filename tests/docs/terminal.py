"""Where a page's commands run: a folder like a clone, with sample files, a shell and a server."""

import collections
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path

from servers import BUILD, FRESHET, READY, ROOT, Job, environment, free_port, until

HERE = Path(__file__).resolve().parent
ADDRESS = r"(?:127\.0\.0\.1|0\.0\.0\.0|localhost):(\d{4,5})\b"
SERVES = re.compile(r"freshet serve\b(?!.*--help)|^\./dev run *(#|$)", re.S)


class Terminal:
    """Commands share variables, functions and a working folder, as if typed one after another.

    Each port that `text` names stands for a free one on loopback.
    """

    def __init__(self, folder, text):
        self.folder = folder
        self.ports = {p: free_port() for p in {"50051", "8051", *re.findall(ADDRESS, text)}}
        self.jobs = []
        self.servers = collections.defaultdict(list)  # By their gRPC address.

        self.clone = folder / "clone"
        private = shutil.ignore_patterns("node_modules", "secrets", ".env", "freshet")
        for name in ("bench", "deploy", "examples"):
            shutil.copytree(ROOT / name, self.clone / name, ignore=private)
        for name in ("proto", "server"):
            (self.clone / name).symlink_to(ROOT / name)
        (self.clone / "dev").symlink_to(HERE / "bin/dev")
        (self.clone / "build").mkdir()
        (self.clone / "build/freshet").symlink_to(HERE / "bin/freshet")
        for name in ("freshet-bench", "freshet-mpi"):
            (self.clone / "build" / name).symlink_to(BUILD / name)
        (folder / "bin").mkdir()
        (folder / "bin/python3").symlink_to(sys.executable)

        self.env = environment(
            HOME=str(folder),
            KUBECONFIG=str(folder / "kubeconfig"),
            OUTPUT=str(folder / "output"),
            FRESHET_SERVER=self.localise("127.0.0.1:50051"),
            FRESHET_URL=self.localise("http://127.0.0.1:8051"),
            BUILD_FOLDER=str(BUILD),
            TESTS=str(ROOT / "tests"),
            PROGRAM=str(FRESHET),
            npm_config_cache=str(ROOT / "build/tools/npm"),
            npm_config_offline="true",
            OMPI_ALLOW_RUN_AS_ROOT="1",
            OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
            OMPI_MCA_rmaps_base_oversubscribe="1",
            PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
        )
        self.env["PATH"] = f"{HERE}/bin:{folder}/bin:{self.env['PATH']}"
        (folder / "state").write_text("")
        self.run(f"{shlex.quote(str(HERE))}/make_samples")
        self.own_server = self.start("freshet serve").wait_for(READY)

    def close(self):
        for job in self.jobs:
            job.kill()

    def localise(self, text):
        ports = "|".join(self.ports)
        text = re.sub(rf"(?<![\w.])({ports})\b", lambda found: str(self.ports[found[1]]), text)
        return text.replace("0.0.0.0", "127.0.0.1")

    def start(self, command):
        state = shlex.quote(str(self.folder / "state"))
        lines = [f'. {state}; cd "$PWD"; set -aeo pipefail', self.localise(command)]
        lines.append(f"(declare -px; declare -f) >{state}.$$; mv {state}.$$ {state}")
        log = self.folder / f"{len(self.jobs)}.log"
        self.jobs.append(Job(["bash", "-c", "\n".join(lines)], log, cwd=self.clone, env=self.env))
        return self.jobs[-1]

    def finish(self, job, status=0):
        until(job.ended, job.output)
        code = job.process.returncode
        command = job.process.args[-1].splitlines()[1:-1]
        assert code == status, "\n".join([f"exit code {code} from", *command, job.output()])
        return job

    def run(self, command):
        return self.finish(self.start(command))

    def succeeds(self, command):
        return self.start(command).process.wait() == 0

    def interrupt(self, job):
        job.signal(signal.SIGINT)
        until(job.ended, job.output)
        assert job.process.returncode in (0, 130, -signal.SIGINT), job.output()

    def enter(self, command, stop_when=None, status=0):
        """Returns the output, which is then in the file $OUTPUT too.

        A server is left running, in place of any at its address. `stop_when` is a command: once it
        succeeds, Ctrl-C is pressed.
        """
        serves = SERVES.search(command) and status == 0
        if serves:
            named = re.search(r"(?:--listen |FRESHET_LISTEN=)\S*:(\S+)", command)
            rivals = self.servers[named[1] if named else "50051"]
            for rival in (self.own_server, *rivals):
                self.interrupt(rival)
            command = re.sub(r"& *(#.*)?$", "", command)
        job = self.start(command)
        output = Path(self.env["OUTPUT"])
        output.unlink(missing_ok=True)
        output.symlink_to(job.log)
        if stop_when:
            until(lambda: job.ended() or self.succeeds(stop_when), job.output)
            assert not job.ended(), f"it ended by itself, after:\n{job.output()}"
            self.interrupt(job)
        elif serves:
            until(lambda: READY in job.output() or job.process.poll(), job.output)
            rivals[:] = [job.wait_for(READY)]
        else:
            self.finish(job, status)
        return job.output()
