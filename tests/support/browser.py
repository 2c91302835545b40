"""Real headless Chromium, which fails a test for any console error or any request beyond the page's own."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.brokers import require
from tests.support.waiting import until

PATIENCE_MS = 90_000


@contextmanager
def browsing(address, excused=None, **options):
    """Yields a page that shows `address`. Errors whose text holds `excused` are expected."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "Chromium")
    expect.set_options(timeout=PATIENCE_MS)
    own = (
        "/".join(address.split("/")[:3]) + "/" if address.startswith("http") else address,
        "data:",
        "blob:",
    )
    errors, requests = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
        page = browser.new_page(**options)
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        yield page
        browser.close()
    assert [error for error in errors if not excused or excused not in error] == []
    assert [url for url in requests if not url.startswith(own)] == []


def wait_for_plots(page):
    """Returns how many there are. Playwright's own waiting needs `eval`, which the pages forbid."""
    until(lambda: page.evaluate("[...document.querySelectorAll('.plot')].every((plot) => drawn.has(plot))"))
    return page.locator(".plot").count()


def colour_of(page, member):
    return page.evaluate(
        "(name) => window.drawing.data?.find((t) => t.customdata?.includes(name)).line.color",
        member,
    )


def tap_member(page, member):
    page.locator("#drawing").scroll_into_view_if_needed()
    page.touchscreen.tap(*page.evaluate(_WHERE, member))


def click_member(page, member):
    """With the mouse, on the middle of the member in the 3D view."""
    page.locator("#drawing").scroll_into_view_if_needed()
    x, y = page.evaluate(_WHERE, member)

    def pointed():
        page.mouse.move(x + 1, y)
        page.mouse.move(x, y)
        return (
            f"member {member}"
            in page.locator("#drawing .hovertext").first.locator("tspan").all_text_contents()
        )

    until(pointed)
    page.mouse.click(x, y)


_WHERE = """(name) => {
  const plot = document.getElementById("drawing"), scene = plot._fullLayout.scene._scene;
  const trace = plot.data.find((each) => each.customdata?.includes(name));
  const at = trace.customdata.indexOf(name) + 2;
  const { model, view, projection } = scene.glplot.cameraParams;
  let point = [...["x", "y", "z"].map((axis, i) => trace[axis][at] * scene.dataScale[i]), 1];
  for (const matrix of [model, view, projection]) {
    point = [0, 1, 2, 3].map((row) => point.reduce((sum, value, i) => sum + matrix[4 * i + row] * value, 0));
  }
  const box = scene.glplot.canvas.getBoundingClientRect();
  const [x, y] = [point[0] / point[3], point[1] / point[3]];
  return [box.x + (1 + x) * box.width / 2, box.y + (1 - y) * box.height / 2];
}"""
