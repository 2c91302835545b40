"""Runs the tutorials, and puts what they print and draw into the manual: `make docs`.

Each `sh` block of a page is run. A `text` block right below one is replaced by its output.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from deploy.processes import Child, free_port, python
from tests.support.browser import browsing, wait_for_plots

DOCS = Path(__file__).parent
PICTURES = {  # of the files that each page's commands write
    "demo.md": {},
    "my-structure.md": {"bridge/lamella-check.html": "tutorial-check", "report.html": "tutorial-report"},
    "my-recordings.md": {"april.html": "tutorial-inspect"},
}
BLOCK = re.compile(r"(```sh\n(?P<commands>[^`]*)```\n)(?P<shown>\n```text\n.*?```\n)?", re.DOTALL)
MOST_LINES, VIEW = 20, {"width": 1100, "height": 800}


def refresh(page: Path, folder: Path) -> None:
    def run(block: re.Match[str]) -> str:
        lines = "".join(printed(each, folder) for each in block["commands"].splitlines()).splitlines()
        if len(lines) > MOST_LINES:
            lines = [*lines[:7], "…", *lines[-5:]]
        output = "".join(f"{line.rstrip()}\n" for line in lines)
        return block[1] + (f"\n```text\n{output}```\n" if block["shown"] else "")

    page.write_text(BLOCK.sub(run, page.read_text(encoding="utf-8")), encoding="utf-8")


def printed(command: str, folder: Path) -> str:
    if command.startswith("make "):
        return ""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "COLUMNS": "100",
        "PYTHONUNBUFFERED": "1",  # so that notes and results keep their order
    }
    ran = subprocess.run(
        command, shell=True, cwd=folder, env=environment, stdout=-1, stderr=subprocess.STDOUT, text=True
    )
    if ran.returncode:
        sys.exit(f"{command}\n{ran.stdout}")
    return ran.stdout.replace(f"{folder}/", "")


def photograph_file(file: Path, name: str) -> None:
    with browsing(file.as_uri(), viewport=VIEW) as page:
        page.locator(".js-plotly-plot").first.wait_for()
        page.wait_for_timeout(2000)  # nothing tells when WebGL has painted
        page.screenshot(path=DOCS / "images" / f"{name}.png")


def photograph_demo(folder: Path) -> None:
    port = free_port()
    with Child(python("lamella", "demo", "--port", port, "--pace", 0.5), folder / "demo.log") as demo:
        demo.wait_for_port(port)
        address = f"http://127.0.0.1:{port}/structures/dome"
        with browsing(address, excused="net::ERR_", viewport=VIEW | {"height": 1000}) as page:
            page.locator("#findings").get_by_role("link", name="105").first.wait_for()
            page.wait_for_timeout(10_000)  # for the loss to settle
            wait_for_plots(page)
            page.screenshot(path=DOCS / "images" / "demo.png")


def main() -> None:
    for name in sys.argv[1:] or PICTURES:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve()
            refresh(DOCS / name, folder)
            for file, picture in PICTURES[name].items():
                photograph_file(folder / file, picture)
            if name == "demo.md":
                photograph_demo(folder)


if __name__ == "__main__":
    main()
