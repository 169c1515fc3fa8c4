"""The page of `quantize --report`, as a real browser shows it."""

import json
import re

import numpy as np
import pytest

from judges.browser import ask_page, needs_browser
from judges.models.small_classifier import small_classifier
from judges.program import nnferry

pytestmark = needs_browser

# Each name, and how the page must show it. BAD becomes invalid UTF-8 in the file.
NAMES = {
    "<script>document.title='x'</script>": None,
    '"><img src="x.png">': None,
    "</table><!-- &amp; ' {0}": None,
    "a\nb\x1b[2J": r"a\x0ab\x1b[2J",
    "BAD": r"\xff\xc3(",
    "left\u202eright": r"left\xe2\x80\xaeright",
    "שכבה 层": None,
    "long" * 60: None,
    **{f"/blocks.{index}/MatMul": None for index in range(6)},
}
OUTPUT = "<u>scores</u>"
FRAMES = {
    "light": "width: 1200px; color-scheme: light",
    "dark": "width: 1200px; color-scheme: dark",
    "narrow": "width: 340px",
}
QUESTION = """page => {
    const all = (selector, within = page) => [...within.querySelectorAll(selector)];
    const style = element => page.defaultView.getComputedStyle(element);
    return {
        tags: all("*").map(element => element.localName),
        sources: all("[src]").length,
        links: all("[href]").map(link => link.getAttribute("href")),
        titles: all("figure a").map(link => link.title),
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        colours: [style(page.body).color, style(page.body).backgroundColor],
        text: page.body.innerText,
        output: page.querySelector("#fidelity bdi").innerText,
        layers: all("#layers tbody tr").map(row => ({
            id: row.id,
            name: row.querySelector("bdi").innerText,
            precision: row.querySelector("mark").innerText,
            reason: row.querySelector("em")?.innerText ?? null,
            background: style(row).backgroundColor,
            bars: all(".bar i", row).map(bar => bar.getBoundingClientRect().width),
        })),
    };
}"""


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """The JSON report of a model with a layer that stays in float, and what its page shows in each frame."""
    folder = tmp_path_factory.mktemp("page")
    model, rows = small_classifier(list(NAMES), OUTPUT)
    (folder / "model.onnx").write_bytes(model.SerializeToString().replace(b"BAD", b"\xff\xc3("))
    np.save(folder / "rows.npy", rows)
    call = ["quantize", folder / "model.onnx", "-o", folder / "<i>.onnx", "--inputs", folder / "rows.npy"]
    options = ["--measure", "values", "--tolerance", "0.1", "--report", folder / "page.html", "--json"]
    report = json.loads(nnferry(*call, *options).stdout)
    views = ask_page(folder / "page.html", QUESTION, list(FRAMES.values()))
    return report, dict(zip(FRAMES, views, strict=True))


def brightness(colour):
    return np.mean([int(part) for part in re.findall(r"\d+", colour)])


def assert_in_proportion(bars, figures):
    bars, figures = np.array(bars), np.array(figures)
    assert bars.max() > 40
    np.testing.assert_allclose(bars, figures / figures.max() * bars.max(), atol=1)


def check_names_stay_text(page):
    expected = {escaped or name for name, escaped in NAMES.items()}
    assert expected <= {layer["name"] for layer in page["layers"]}
    assert expected <= set(page["titles"])
    assert page["output"] == OUTPUT
    assert "<i>.onnx" in page["text"]
    assert not {"script", "img", "u", "link"} & set(page["tags"])
    assert page["sources"] == 0
    assert set(page["links"]) == {"#" + layer["id"] for layer in page["layers"]}


def check_figures(page, report):
    for text in [report["scheme"], report["verdict"], f"{report['held_out_samples']} held-out samples"]:
        assert text in page["text"]
    assert ("Slower:" in page["text"]) == report["slower"]
    rows, layers = page["layers"], report["layers"]
    assert [(row["precision"], row["reason"]) for row in rows] == [
        (layer["precision"], layer["reason"]) for layer in layers
    ]
    kept, quantized = (
        {row["background"] for row in rows if bool(row["reason"]) == kind} for kind in (True, False)
    )
    assert kept and quantized and kept != quantized
    assert_in_proportion(
        [row["bars"][0] for row in rows], [min(layer["error_share"] or 0, 1) for layer in layers]
    )
    assert_in_proportion(
        [row["bars"][1:] for row in rows], [list(layer["milliseconds"].values()) for layer in layers]
    )


def test_the_page_shows_the_report_on_any_screen(shown):
    """One test, so that parallel workers start the browser only once."""
    report, views = shown
    for page in views.values():
        check_names_stay_text(page)
        check_figures(page, report)
        assert page["overflow"] == 0
    text, background = map(brightness, views["light"]["colours"])
    assert text < 64 and background > 192
    text, background = map(brightness, views["dark"]["colours"])
    assert text > 192 and background < 64
