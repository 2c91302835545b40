import re
import subprocess
from datetime import UTC, datetime

import pytest

from deploy.processes import python
from fusion_center.store import Moment, Store
from fusion_center.web import report
from fusion_center.web.formatting import when
from lamella.workflows.analyze import Analysis
from lamella.workflows.report import report_files, report_period
from lamella.workflows.simulate import simulate
from shared.errors import InputError
from shared.protocol.decision import Decision
from simulator.scenario import PAPER, Scenario
from tests.support.browser import browsing, wait_for_plots
from tests.support.history import INTACT, WINDOW_S, add_history, add_structure, damaged
from tests.support.pages import words
from tests.support.paper import paper_bundle
from tests.support.verdicts import BEARING, CHECKED, CONNECTION, NOTE, SNOW, found, sprung_bundle

MIDNIGHT_S = datetime(2026, 3, 4, tzinfo=UTC).timestamp()


def text_of(path):
    return words(path.read_text(encoding="utf-8"))


@pytest.fixture
def store(tmp_path):
    """The 2nd and 3rd of March, intact but for one window of the 2nd."""
    with Store(tmp_path / "hub.db", create=True, clock=lambda: MIDNIGHT_S) as made:
        with made.write() as db:
            add_structure(db)
            add_history(db, 843, assessment=lambda n: damaged("7", "severe") if n == 100 else INTACT)
        yield made


def test_a_period_is_judged_by_its_worst_moment(store, tmp_path):
    whole = text_of(report_period(store, tmp_path / "r.html"))
    assert "Damaged: member 7 (severe) That was its worst state in the period" in whole
    assert "At the end: Intact." in whole
    assert "Damaged" in text_of(report_period(store, tmp_path / "r.html", until="2026-03-02"))
    for period in ({"since": "2026-03-03"}, {"since": "2026-03-03T01:00+01:00"}, {"days": 1}):
        day = text_of(report_period(store, tmp_path / "r.html", **period))
        assert "From 2026-03-03 00:00:00 UTC to 2026-03-04 00:00:00 UTC. Intact That was" in day
        assert "intact 24 h 100%" in day


def test_time_without_evidence_is_not_called_intact(store, tmp_path):
    store.clock = lambda: MIDNIGHT_S + 86400
    text = text_of(report_period(store, tmp_path / "r.html", since="2026-03-03"))
    assert "UTC. Unknown That was its state at the end of the period" in text
    assert "known for 50% of the period" in text
    assert "2026-03-04 00:00:00 UTC 2026-03-05 00:00:00 UTC 24 h No data." in text
    for period in ({"since": "2026-03-03", "until": "2026-03-04T12:00"}, {"days": 1, "until": "2026-01-01"}):
        assert "UTC. Unknown" in text_of(report_period(store, tmp_path / "r.html", **period))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"since": "03/02/2026"}, "no date"),
        ({"since": "2026-03-03", "until": "2026-03-02"}, "--since before --until"),
        ({"since": "2030-01-01"}, "outside the history"),
        ({"days": float("nan")}, "--days above 0"),
        ({"days": 1e300}, "--days"),
        ({"structure": "dom"}, "one of dome"),
        ({"out": "hub.db"}, "NAME.html"),
    ],
)
def test_bad_options_are_refused_and_an_earlier_report_stays(store, tmp_path, options, cause):
    (tmp_path / "r.html").write_text("earlier")
    with pytest.raises(InputError, match=cause):
        report_period(store, **options | {"out": tmp_path / options.get("out", "r.html")})
    assert (tmp_path / "r.html").read_text() == "earlier"


def test_a_verdict_that_outlives_its_evidence_is_not_time_known(store, tmp_path):
    store.clock = lambda: MIDNIGHT_S + 86400
    with store.write() as db:
        db.assessments.add([("dome", Moment(MIDNIGHT_S + n * WINDOW_S, INTACT)) for n in range(421)])
    assert "known for 50%" in text_of(report_period(store, tmp_path / "r.html", since="2026-03-03"))


def test_an_alert_is_told_as_it_stood_at_the_end_of_the_period(store, tmp_path):
    store.clock = lambda: MIDNIGHT_S - 1.5 * 86400
    with store.write() as db:
        db.alerts.begin("dome", "damage", "minor", ("9",), "Slight")
        db.alerts.add_note(1, "Looking", "ann")
    store.clock = lambda: MIDNIGHT_S
    with store.write() as db:
        db.alerts.escalate(1, "moderate", ("9",), "Worse")
        db.alerts.acknowledge(1, "Propped", "bo")
    early = text_of(report_period(store, tmp_path / "r.html", until="2026-03-02"))
    assert re.search(
        "Alert 1. Slight.*noted by ann: Looking Nobody had acknowledged.*Left out: 2 steps", early
    )
    assert not re.search("Worse|Propped|moderate Alert", early)
    whole = text_of(report_period(store, tmp_path / "r.html"))
    assert re.search("moderate Alert 1. Worse.*Slight.*Looking.*acknowledged by bo: Propped Trends", whole)


def test_recordings_together_keep_every_member_at_its_worst(tmp_path):
    said = [found(("105", "severe", 0.7)), found(("105", "moderate", 0.8)), SNOW, found(("7", "minor", 0.1))]
    history = [each.model_copy(update={"time_s": n * WINDOW_S}) for n, each in enumerate(said)]
    decisions = {"g1": [Decision(model="m", time_s=each.time_s) for each in history]}
    result = Analysis("a.csv, b.csv", history[-1], history, decisions)
    markup = report.of_files(sprung_bundle(tmp_path / "model"), [result], MIDNIGHT_S)
    assert "Damaged: member 105 (severe), member 7 (minor)" in words(markup)
    assert "Member 105 severe 0 s into the recording 80% (75% to 85%) 205 s into" in words(markup)
    assert re.findall(r'<path class="(\w+)" d="M[^m"]*"', markup) == ["intact", "minor", "severe"] * 2


def test_a_report_stands_alone_in_a_browser_and_fits_on_a4(tmp_path):
    bundle, note = sprung_bundle(tmp_path / "model", True), "</script><img src=x onerror=alert(1)>"
    worst = found(("105", "severe", 0.7), (CONNECTION, "moderate", 0.4), (BEARING, "minor", 0.1))
    with Store(tmp_path / "hub.db", create=True, clock=lambda: MIDNIGHT_S) as store:
        with store.write() as db:
            add_structure(db, assessment=CHECKED, bundle_path=bundle.path, model=bundle.version)
            times_s = add_history(
                db,
                40,
                assessment=lambda n: {5: SNOW, 20: worst}.get(n, CHECKED),
                decision=lambda n: Decision(model=bundle.version, time_s=0, novelty=0.5),
            )
            db.alerts.begin("dome", "damage", "severe", ("105",), "Member 105", since_s=times_s[20])
            db.alerts.acknowledge(1, note)
        path = report_period(store, tmp_path / "r.html")
    for part in (CHECKED.coverage.in_words(), SNOW.added_load.in_words(), NOTE[1:], when(times_s[20])):
        assert part in text_of(path)
    assert "25 to 27" in text_of(path)
    with browsing(path.as_uri(), viewport={"width": round(180 / 25.4 * 96), "height": 1000}) as page:
        page.emulate_media(media="print")
        assert wait_for_plots(page) >= 3
        assert page.locator(".flat path.moderate").count() == 2
        assert page.locator("#alerts q").last.text_content() == note
        assert page.evaluate("document.body.scrollWidth <= document.body.clientWidth")
        assert re.search(rb"/MediaBox \[0 0 59[45]\.\d+ 84[12]\.", page.pdf(prefer_css_page_size=True))


def test_files_are_reported_worst_first_and_a_bad_one_is_named(tmp_path_factory, tmp_path):
    bundle, out = paper_bundle(tmp_path_factory), tmp_path / "new" / "r.html"
    for name, damage in (("before", {}), ("after", {"105": 0.5})):
        simulate(bundle.site, tmp_path / f"{name}.npy", 0.5, Scenario(damage), PAPER)
    (tmp_path / "empty.csv").touch()
    command = python(
        "lamella", "report", "--model", bundle.path, "--out", out, "before.npy", "empty.csv", "after.npy"
    )
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert "empty.csv" in done.stderr
    text = text_of(out)
    assert re.search(r"Damaged: member 105 \(moderate\).*after.npy damaged.*empty.csv unread.*Method", text)
    assert "before.npy damaged" not in text

    with pytest.raises(InputError, match=r"empty\.csv"):
        report_files(bundle.path, [tmp_path / "empty.csv"], out)
    assert text_of(out) == text
