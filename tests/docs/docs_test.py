"""Runs the code in one page of the documentation: docs_test.py PAGE

pages.toml says what a page needs beyond that, and what cannot be run.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import markdown
import tomllib
import yaml
from servers import FRESHET, SKIPPED, environment
from terminal import HERE, Terminal

PAGES = tomllib.loads((HERE / "pages.toml").read_text())
KEYS = {"needs", "before", "run_as", "stop_when", "status", "expect", "after", "save", "cannot_run"}
PARSERS = {"toml": tomllib.loads, "yaml": yaml.safe_load, "json": json.loads}

# In a sentence, these only name a command: it has no arguments, or a placeholder, or a bare flag.
MENTION = re.compile(
    r"^freshet (model )?[a-z]+( --[a-z-]+)?$|^freshet .*( [A-Z]{2,}\b|\.\.\.|\||\[)"
)


def check_mention(text):
    """Its subcommands and flags exist."""
    words = [word.split("|") for word in re.match(r"freshet((?: [a-z][a-z|]*)*)", text)[1].split()]
    usage = subprocess.check_output([FRESHET, "--help"], text=True)
    command = [FRESHET]
    for choices in words:
        for choice in choices:
            assert re.search(rf"\b{choice}\b", usage), f"--help does not know {choice}"
        if re.search(rf"^  {choices[0]} ", usage, re.M):
            command.append(choices[0])
            usage = subprocess.check_output([*command, "--help"], text=True)
    for flag in re.findall(r"--[a-z-]+", text):
        assert re.search(rf"{flag}(?![\w-])", usage), f"--help does not know {flag}"


class Page:
    def __init__(self, path, terminal):
        self.path = path
        self.terminal = terminal
        self.entries = PAGES["everywhere"] | PAGES.get(path.stem, {})
        self.unused = set(PAGES.get(path.stem, {}))
        self.missing = set()

    def entry(self, code):
        starts = [start for start in self.entries if code.text.startswith(start)]
        start = max(starts, key=len, default=None)
        self.unused.discard(start)
        entry = self.entries.get(start, {})
        assert set(entry) <= KEYS, f"pages.toml has unknown keys for {start}"
        return entry

    def steps(self):
        for code in markdown.read(self.path):
            whole = code.kind != "block" or "save" in self.entry(code)
            yield from [code] if whole else markdown.commands(code)

    def take(self, code):
        """Returns what was done."""
        entry = self.entry(code)
        if "cannot_run" in entry:
            return f"not run ({entry['cannot_run']})"
        if missing := {tool for tool in entry.get("needs", []) if not which(tool)}:
            self.missing |= missing
            return "skipped"
        if code.kind == "inline" and MENTION.match(code.text) and "run_as" not in entry:
            check_mention(code.text)
            return "found in --help"

        if "before" in entry:
            self.terminal.enter(entry["before"])
        named = code.kind in PARSERS and re.match(r"# (\S+\.\w+)\n", code.text)
        if name := entry.get("save", named and Path(named[1]).name):
            (self.terminal.clone / name).write_text(self.terminal.localise(code.text))
        elif code.kind in ("block", "inline"):
            command = entry.get("run_as", code.text)
            output = self.terminal.enter(command, entry.get("stop_when"), entry.get("status", 0))
            expected = self.terminal.localise(entry.get("expect", ""))
            assert re.search(expected, output), f"no match for {expected!r} in:\n{output}"
            # curl succeeds whatever the answer is.
            assert "expect" in entry or not re.search(r'{"code": "[A-Z_]+"', output), output
        elif code.kind in PARSERS:
            PARSERS[code.kind](code.text)
        else:
            assert "after" in entry, f"pages.toml does not say how to test this {code.kind}"
        if "after" in entry:
            self.terminal.run(entry["after"])
        return "parsed" if code.kind in PARSERS and "after" not in entry else "ran"


def which(tool):
    return shutil.which(tool, path=environment()["PATH"])


def main(path):
    with tempfile.TemporaryDirectory() as folder:
        entries = json.dumps(PAGES.get(path.stem, {}))
        terminal = Terminal(Path(folder), path.read_text() + entries)
        page = Page(path, terminal)
        try:
            for code in page.steps():
                print(f"{path.name}:{code.line}: {code.text.splitlines()[0][:70]}: ", end="")
                print(page.take(code), flush=True)
            assert not page.unused, f"pages.toml has entries that fit nothing: {page.unused}"
        except AssertionError as error:
            sys.exit(f"FAILED: {error}")
        finally:
            terminal.close()
    if page.missing:
        print(f"skipped what needs {page.missing}, which `./dev test` fetches if it has micromamba")
        sys.exit(SKIPPED)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
