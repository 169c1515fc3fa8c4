"""Opens a page in headless Chromium, and asks what it shows."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest

BROWSER = shutil.which("chromium-headless-shell")
needs_browser = pytest.mark.skipif(not BROWSER, reason="chromium-headless-shell is not installed")

OPTIONS = [
    "--no-sandbox",  # which does not start as root or in most containers; the pages are the tests' own
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-breakpad",
    "--metrics-recording-only",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def ask_page(page: Path, question: str, frames: list[str]) -> list[Any]:
    """The results of the JavaScript function `question` on the page's document, in frames of these styles.

    The page itself stays as it is, and may not run scripts.
    """
    source = html.escape(page.read_text(encoding="utf-8"))
    tags = [
        f'<iframe sandbox="allow-same-origin" style="{style}" srcdoc="{source}"></iframe>' for style in frames
    ]
    host = page.with_name("host.html")
    host.write_text(
        f"""<!DOCTYPE html><meta charset="utf-8">{"".join(tags)}<script>
        onload = () => {{
            const pages = [...document.querySelectorAll("iframe")].map(frame => frame.contentDocument);
            document.body.textContent = JSON.stringify(pages.map({question}));
        }}</script>""",
        encoding="utf-8",
    )
    command = [BROWSER, *OPTIONS, f"--user-data-dir={page.parent / 'profile'}", "--dump-dom", host.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=False)
    answer = re.search(r"<body>(\[.*\])</body>", done.stdout)
    assert answer, done.stderr
    return json.loads(html.unescape(answer[1]))
