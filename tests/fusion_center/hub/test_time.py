import pytest

from fusion_center.monitoring.structure import recall
from tests.support.history import GATEWAYS, WINDOW_S

YEAR_S = 365 * 86400


def said(bench):
    return bench.state.assessment.state, bench.state.silent


def replay(bench, windows, says="intact", gateways=GATEWAYS, epoch="e", pace_s=2.0, ahead=None):
    for n in windows:
        bench.turn(after_s=pace_s)
        for gateway in gateways:
            time_s = n * WINDOW_S + (ahead or {}).get(gateway, 0)
            bench.turn([bench.decision(gateway, says, 0.0, n, epoch, True, time_s=time_s)])


def test_a_gateway_that_stops_turns_unknown_and_one_late_window_does_not(bench):
    assert said(bench) == ("unknown", GATEWAYS)
    bench.windows(2)
    bench.windows(2, gateways=GATEWAYS[1:])
    assert said(bench) == ("intact", ())
    bench.turn([bench.status("g1")], after_s=0.6 * WINDOW_S)
    assert said(bench) == ("unknown", ("g1",))
    assert not bench.state.stale


@pytest.mark.parametrize("error_s", [3.0, 3600.0, -3600.0, 50 * YEAR_S, -1.8e9])
def test_a_gateways_clock_is_believed_only_where_it_agrees(bench, error_s):
    bench.windows(2)
    bench.windows(1, gateways=GATEWAYS[1:])
    began_s = bench.now_s - WINDOW_S
    bench.turn([bench.decision("g1", "severe", time_s=began_s + error_s)])
    assert said(bench) == ("damaged", ())
    assert bench.state.assessment.time_s == began_s + (error_s if error_s == 3 else 0)


@pytest.mark.parametrize("age_s", [86400.0, None])
@pytest.mark.parametrize("claims_s", [-86400.0, -WINDOW_S, 3600.0])
def test_a_backlog_never_passes_for_current(bench, age_s, claims_s):
    def backlog(epoch):
        return [
            bench.decision(g, "intact", age_s, epoch=epoch, time_s=bench.now_s + claims_s) for g in GATEWAYS
        ]

    bench.turn(backlog("before"))
    assert said(bench) == ("unknown", GATEWAYS)
    bench.turn([bench.decision(gateway, "severe") for gateway in GATEWAYS])
    bench.turn(backlog("earlier"))
    assert said(bench) == ("damaged", ())
    bench.restart()
    assert (said(bench), bench.stored) == (("damaged", ()), 12)


def test_a_backlog_from_before_a_reboot_is_evidence_of_its_own_time(bench):
    bench.windows(1)
    bench.turn([bench.decision("g1", age_s=None, epoch="old", time_s=bench.now_s - 3600)])
    assert (bench.now_s - 3600, "g1") in bench.read(lambda db: recall(db, bench.bundle)).whole.windows


@pytest.mark.parametrize("jump_s", [-YEAR_S, -3600, 3600, YEAR_S])
def test_the_hubs_own_clock_may_jump(bench, jump_s):
    bench.windows(30)
    bench.now_s += jump_s
    assert said(bench)[0] == "unknown"
    bench.turn()
    assert said(bench) == ("unknown", GATEWAYS)
    bench.windows(1)
    assert (said(bench), bench.alerts) == (("intact", ()), [])
    bench.windows(1, "severe")
    bench.restart()
    assert said(bench) == ("damaged", ())


def test_old_evidence_does_not_revive_when_the_clock_comes_round_again(bench):
    bench.windows(3)
    bench.now_s -= 3600
    bench.turn()
    bench.restart()
    bench.turn(after_s=3600)
    assert said(bench) == ("unknown", GATEWAYS)


def test_a_restart_rebuilds_the_monitor(bench):
    bench.windows(3, "minor")
    before = bench.state.assessment
    bench.restart()
    assert bench.state.assessment == before
    assert len(bench.read(lambda db: recall(db, bench.bundle)).whole.windows) == 12


def test_silence_is_no_part_of_the_history(bench):
    bench.windows(3, "severe")
    bench.windows(5, gateways=())
    states = [moment.assessment.state for moment in bench.read(lambda db: db.assessments.page("dome"))]
    assert states == ["damaged"] * 3


def test_another_models_decisions_are_kept_and_prove_nothing(bench):
    bench.windows(2, model="older")
    assert (said(bench), bench.stored) == (("unknown", GATEWAYS), 8)
    assert "another model" in bench.state.assessment.reasons[-1]


def test_a_fast_replay_keeps_the_recordings_time(bench):
    replay(bench, range(5))
    assert said(bench) == ("intact", ())
    replay(bench, range(5, 10), "severe")
    bench.turn(after_s=60)
    assert (said(bench), bench.state.assessment.time_s) == (("damaged", ()), 9 * WINDOW_S)
    assert len(bench.read(lambda db: db.assessments.page("dome"))) == 10
    bench.turn(after_s=3 * WINDOW_S)
    assert said(bench) == ("unknown", GATEWAYS)


@pytest.mark.parametrize("unplugged", [1, 2, 3])
def test_gateways_unplugged_from_a_fast_replay_fall_silent_at_its_pace(bench, unplugged):
    replay(bench, range(5))
    replay(bench, range(5, 15), gateways=GATEWAYS[unplugged:])
    assert said(bench) == ("unknown", GATEWAYS[:unplugged])
    assert [(alert.kind, alert.subjects) for alert in bench.alerts] == [("silence", GATEWAYS[:unplugged])]


@pytest.mark.parametrize(("answers", "state"), [(True, "unknown"), (False, "intact")])
def test_a_replay_that_answers_and_has_no_windows_is_silent_and_one_that_ended_is_not(bench, answers, state):
    bench.turn([bench.status(gateway) for gateway in GATEWAYS])
    replay(bench, range(5))
    asked = [sent.topic.split("/")[3] for sent in bench.turn(after_s=11) if sent.topic.endswith("/command")]
    assert tuple(asked) == GATEWAYS
    bench.turn([bench.status(gateway) for gateway in asked if answers])
    bench.turn(after_s=1)
    assert said(bench)[0] == state


def test_gateways_that_turn_to_a_model_that_the_hub_lacks_leave_no_old_intact(bench):
    bench.windows(2)
    bench.windows(3, "severe", model="foreign")
    assert said(bench) == ("unknown", GATEWAYS)
    assert [(alert.kind, alert.subjects) for alert in bench.alerts] == [("unjudged", GATEWAYS)]


def test_recordings_may_be_replayed_one_gateway_after_another(bench):
    for gateway in GATEWAYS:
        replay(bench, range(20), gateways=[gateway])
    assert (said(bench), bench.state.assessment.time_s) == (("intact", ()), 19 * WINDOW_S)
    assert not any(alert.open for alert in bench.alerts)


@pytest.mark.parametrize("gateway", ["g1", "g4"])
def test_one_replay_in_the_far_future_blinds_nobody(bench, gateway):
    replay(bench, range(4), "severe", ahead={gateway: 1e15})
    assert (said(bench), bench.state.assessment.time_s) == (("damaged", (gateway,)), 3 * WINDOW_S)


def test_a_replay_cannot_move_the_time_of_live_gateways(bench):
    bench.windows(1, "severe", GATEWAYS[:1])
    replay(bench, range(2), gateways=GATEWAYS[1:], ahead=dict.fromkeys(GATEWAYS, 1e10))
    assert said(bench) == ("damaged", GATEWAYS[1:])


def test_a_second_replay_is_not_mixed_with_the_first(bench):
    replay(bench, range(10))
    replay(bench, range(2), "severe", epoch="second")
    bench.restart()
    assert (said(bench), bench.state.assessment.time_s) == (("damaged", ()), WINDOW_S)
    assert {d.novelty for d in bench.read(lambda db: recall(db, bench.bundle)).whole.windows.values()} == {5}
