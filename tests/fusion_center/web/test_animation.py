import numpy as np

from fusion_center.web.animation import SWING, MovingMode, figure
from fusion_center.web.standalone import page
from tests.support.browser import browsing

POINTS_M = np.array([[0.0, 0, 0], [5, 0, 0], [10, 0, 0]])
MIDDLE = np.array([[0.0], [1], [0]])


def test_the_chosen_mode_moves_and_nothing_offers_an_upload(tmp_path):
    modes = [
        MovingMode("up", MIDDLE * [0, 0, 7]),
        MovingMode("<b>aside", MIDDLE * [0, 2, 0], np.array([[0, 1.0, 0]])),
    ]
    drawn = figure(POINTS_M, [[0, 1, 2]], modes, POINTS_M[1:2])
    (tmp_path / "page.html").write_text(page("Modes", [("Shapes", [], drawn)]), encoding="utf-8")
    traces = "document.querySelector('.plotly-graph-div').data"
    swing_m, phone = SWING * 10, {"width": 320, "height": 480}
    with browsing((tmp_path / "page.html").as_uri(), reduced_motion="reduce", viewport=phone) as tab:
        tab.select_option("select", label="<b>aside")
        tab.wait_for_function(f"{traces}[1].y[1] == {swing_m} && {traces}[2].y[0] == {swing_m / 2}")
        buttons = tab.eval_on_selector_all(
            ".modebar-btn", "all => all.map(b => b.dataset.title).join()"
        ).lower()
        tab.check("input")
        tab.wait_for_function(f"{traces}[1].y[1] < {swing_m}")
    assert "zoom" in buttons
    assert "share" not in buttons
