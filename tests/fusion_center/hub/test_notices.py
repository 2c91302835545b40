import json
import threading

import pytest
from pydantic import SecretStr

from fusion_center.alerts.notices import beat, deliver_due, readdress
from fusion_center.alerts.targets import Target, targets
from shared.errors import InputError
from tests.support.receivers import mail_server, web_server
from tests.support.waiting import until


def titles(server):
    return [json.loads(body)["title"] for body in server.bodies]


def queue(bench, to, *titles, body="text"):
    with bench.store.write() as db:
        readdress(db, to)
        for title in titles:
            db.notices.add([target.key for target in to], title, body)


def test_notices_are_retried_in_order_and_one_target_does_not_repeat_another(bench):
    with web_server() as flaky, web_server() as sound:
        flaky.status = 503
        both = [Target(f"json://{flaky.address}", 1), Target(f"json://{sound.address}", 2)]
        queue(bench, both, "first", "second")

        def work():
            for target in both:
                deliver_due(bench.store, target)
            return titles(flaky), titles(sound)

        assert work() == work() == (["first", "second"], ["first", "second"])
        assert bench.read(lambda db: db.notices.failing()) == 2
        flaky.status = 200
        queue(bench, both, "third")
        assert work() == (["first", "second", "first", "second", "third"], ["first", "second", "third"])
        assert bench.read(lambda db: db.notices.failing()) == 0


def test_a_text_that_is_refused_for_its_length_holds_up_nothing_and_goes_in_brief(bench, monkeypatch):
    target, taken = Target("json://127.0.0.1", 1), []
    monkeypatch.setattr(target, "send", lambda title, body: len(body) < 500 and not taken.append(body))
    queue(bench, [target], "long", body="Member 105. " * 1000 + "\nAlert 7.")
    queue(bench, [target], "short")
    deliver_due(bench.store, target)
    assert taken == ["text"]
    bench.now_s += 1
    deliver_due(bench.store, target)
    assert (taken[1][:11], taken[1][-8:]) == ("Member 105.", "Alert 7.")


def test_each_recipient_of_an_email_gets_each_notice_once_whoever_else_is_refused(bench):
    with mail_server() as server:
        server.refused = {"gone@example.com"}
        url = f"mailto://{server.address}?from=hub@example.com&to=gone@example.com,here@example.com"
        queue(bench, both := targets([SecretStr(url)]), "first", "second")
        for target in both * 2:
            bench.now_s += 10
            deliver_due(bench.store, target)
    assert [(mail["To"], mail["Subject"]) for mail in server.mails] == [
        ("here@example.com", "first"),
        ("here@example.com", "second"),
    ]


def test_waiting_notices_stay_with_their_target_as_the_list_changes(bench):
    first, second, mended = (Target(f"json://127.0.0.1/{name}", 1) for name in ("a", "b", "b2"))

    def waiting(*now):
        queue(bench, now)
        return bench.read(lambda db: [[each.title for each in db.notices.due(t.key)] for t in now])

    queue(bench, [first, second])
    with bench.store.write() as db:
        db.notices.add([first.key], "for the first", "text")
        db.notices.add([second.key], "for the second", "text")
    assert waiting(second, first) == [["for the second"], ["for the first"]]
    assert waiting(second) == waiting(mended) == [["for the second"]]


def test_a_name_stays_text_in_an_email():
    with mail_server() as server:
        target = Target(
            f"mailto://{server.address}?from=hub@example.com&to=operator@example.com&format=html", 1
        )
        assert target.send("Lamella: dome", "Member <img src=x> @everyone\r\nBcc: x@example.org")
    (mail,) = server.mails
    html = mail.get_body(("html",)).get_content()
    assert "&lt;img" in html
    assert "<img" not in html
    assert "@everyone" not in html
    assert (mail["Subject"], mail["Bcc"]) == ("Lamella: dome", None)


@pytest.mark.parametrize("start", ["nonsense://user:", "mailtos:/user:", "tgram://"])
def test_a_bad_target_is_refused_without_showing_it(start, caplog):
    with pytest.raises(InputError, match="target 2 is no Apprise URL") as refusal:
        Target(f"{start}hunter2@127.0.0.1", 2)
    assert "hunter2" not in str(refusal.value) + caplog.text


def test_the_heartbeat_waits_for_health():
    asked, stop = [], threading.Event()
    with web_server() as server:

        def healthy():
            asked.append(len(server.bodies))
            return len(asked) > 1

        thread = threading.Thread(target=beat, args=(f"http://{server.address}/ping", healthy, stop))
        thread.start()
        until(lambda: server.bodies)
        stop.set()
        thread.join()
    assert asked == [0, 0]
