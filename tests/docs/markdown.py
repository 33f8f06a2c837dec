"""Finds the code in a Markdown page."""

import dataclasses
import re
import subprocess
import textwrap

# Code in a sentence or a table is a command if it starts with one of these and has arguments.
PROGRAM = re.compile(
    r"([A-Z_]+=\S* )*(freshet|\./dev|(bench|build|deploy|examples)/\S+|apt|apt-get|cmake|curl"
    r"|docker|dpkg|grpcurl|iconv|journalctl|kubectl|man|mpirun|nats-server|node|npm|openssl"
    r"|promtool|python3|sudo|systemctl|tsc) \S|([A-Z_]+=\S* )+build/"
)
CODE = re.compile(
    r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```$"
    r"|(?<=\n\n)(?P<indented>(?:    .*\n)+)"
    r"|`(?P<inline>[^`]+)`",
    re.M,
)


@dataclasses.dataclass
class Code:
    line: int
    kind: str  # "block" or "inline" for the shell, or else a fence's language.
    text: str


def read(page):
    text = page.read_text()
    for found in CODE.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        if found["inline"]:
            if PROGRAM.match(words := " ".join(found["inline"].split())):
                yield Code(line, "inline", words.replace("\\|", "|"))
        elif found["indented"]:
            yield Code(line, "block", textwrap.dedent(found["indented"]))
        else:
            shell = found["language"] in ("", "sh", "bash")
            yield Code(line + 1, "block" if shell else found["language"], found["fenced"])


def commands(block):
    """A command ends at the first line end where the shell would run it."""
    text = ""
    for number, line in enumerate(block.text.splitlines(keepends=True), block.line):
        if not text and re.match(r"\s*(#|$)", line):
            continue
        text += line
        parsed = subprocess.run(["bash", "-n"], input=text, text=True, capture_output=True)
        if parsed.returncode == 0 and not parsed.stderr and not line.endswith("\\\n"):
            yield Code(number + 1 - text.count("\n"), "block", text.strip())
            text = ""
    if text:
        yield Code(block.line, "block", text)
