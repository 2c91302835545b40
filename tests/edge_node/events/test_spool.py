from edge_node import clock
from edge_node.delivery.spool import PAGE_BYTES, Spool
from shared.protocol.bulletins import ModesReport
from shared.protocol.messages import decode


def report(start_s, duration_s=1.0):
    return ModesReport(start_s=start_s, duration_s=duration_s, age_s=5)


def drained(spool):
    sent = []
    while spool.waiting:
        spool.send(clock.uptime_s(), lambda payload: sent.append(decode(ModesReport, payload)) or True)
        spool.remove([each.ticket for each in sent])
    return sent


def test_what_waits_outlives_a_power_cut_and_the_later_word_replaces_the_earlier(tmp_path, monkeypatch):
    spool = Spool(tmp_path, ModesReport, 1e6)
    for each in (report(1), report(2), report(1, 30), report(3)):
        spool.add(each)
    torn = spool.waiting[-1].journal.path
    torn.write_bytes(torn.read_bytes()[:-3])
    monkeypatch.setattr(clock, "BOOT", "another")
    again = Spool(tmp_path, ModesReport, 1e6)
    assert [(each.start_s, each.duration_s, each.age_s) for each in drained(again)] == [
        (2, 1, None),
        (1, 30, None),
    ]
    assert "damaged" in again.problem
    assert not list(tmp_path.iterdir())


def test_past_its_budget_the_weakest_go_and_the_strongest_is_sent_first(tmp_path):
    spool = Spool(tmp_path, ModesReport, 3 * PAGE_BYTES)
    for start_s, worth in enumerate((2, 9, 1, 3, 1)):
        spool.add(report(start_s), worth)
    assert len(list(tmp_path.iterdir())) == 3
    assert "full" in spool.problem
    assert [each.start_s for each in drained(spool)] == [1, 3, 0]


def test_one_with_no_receipt_is_sent_again_ever_more_rarely(tmp_path):
    spool, sent_s, now_s = Spool(tmp_path, ModesReport, 1e6), [], clock.uptime_s()
    spool.add(report(0))
    for passed_s in range(20):
        spool.send(now_s + passed_s, lambda _, at_s=passed_s: sent_s.append(at_s) or True)
    assert sent_s == [0, 2, 6, 14]


def test_a_disk_that_refuses_costs_no_event(tmp_path):
    (tmp_path / "file").touch()
    spool = Spool(tmp_path / "file" / "folder", ModesReport, 1e6)
    spool.add(report(7))
    assert "cannot write" in spool.problem
    assert [each.start_s for each in drained(spool)] == [7]
