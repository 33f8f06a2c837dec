"""Makes a program of the C++ in a page: write_snippets.py PAGE TEMPLATE OUT"""

import sys
from pathlib import Path

import markdown

page, template, out = map(Path, sys.argv[1:])
includes, snippets = [], []
for code in markdown.read(page):
    if code.kind == "cpp":
        lines = code.text.replace('"127.0.0.1:50051"', "address").splitlines()
        includes += [line for line in lines if line.startswith("#include")]
        body = "\n".join("" if line.startswith("#include") else line for line in lines)
        snippets += ["[&]() -> absl::Status {", f'#line {code.line} "{page}"', body]
        snippets += ["return absl::OkStatus(); },"]
text = template.read_text().replace("@INCLUDES@", "\n".join(includes))
out.write_text(text.replace("@SNIPPETS@", "\n".join(snippets)))
