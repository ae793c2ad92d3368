import time

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from spotmesh.network import Network
from spotmesh.station import operated, runner
from spotmesh.web import guard, push
from spotmesh_hil.broker import wait_until


def reading(value, site="a"):
    return {"time": round(time.time(), 3), "site": site, "channel": "pm25", "value": value}


@pytest.fixture
def stranger(stack):
    return lambda running: stack.enter_context(
        httpx.Client(base_url=running.url, trust_env=False, timeout=60)
    )


def test_a_push_is_on_disk_when_answered_and_shows_everywhere(live):
    running, client = live()
    rows = [reading(150, "<a>&"), reading(None)]
    answer = client.post("/api/readings", json=rows).json()
    assert (answer["stored"], answer["causes"], running.station.archive.count()) == (
        1,
        {"not a number": 1},
        1,
    )
    assert client.post("/api/readings", json=rows[:1]).json()["duplicates"] == 1
    families = text_string_to_metric_families(client.get("/metrics").text)
    metrics = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert metrics["spotmesh_readings_total",] == metrics["spotmesh_alarms_open", "rule"] == 1
    assert metrics["spotmesh_rejected_total", "not a number"] == 1
    (case,) = running.station.alarms.open()
    assert f"/cap/{case.alarm.id}.xml" in client.get("/cap").text
    assert "&lt;a&gt;&amp;" in client.get(f"/cap/{case.alarm.id}.xml").text


def test_bad_and_oversized_bodies_are_refused(live, monkeypatch):
    monkeypatch.setattr(guard, "LARGEST_BODY", 20_000)
    monkeypatch.setattr(push, "MOST_ROWS", 3)
    _, client = live()
    for body, status in (
        (b"", 400),
        (b"\xff\xfe", 400),
        (b"{}", 400),
        (b"[1]", 400),
        (b"[" * 10_000, 400),
        (b"[1, 2, 3, 4]", 413),
        (bytes(20_001), 413),
        (iter([bytes(15_000)] * 2), 413),
    ):
        answer = client.post("/api/readings", content=body)
        assert (answer.status_code, "error" in answer.json()) == (status, True)
    for path, body in (
        ("import", b"PK"),
        ("control/close", b"{}"),
        ("control/note", b'{"text": 1}'),
        ("control/status", b'{"a": 1}'),
    ):
        assert client.post(f"/api/{path}", content=body).status_code == 400
    assert client.post("/api/readings", json=[]).status_code == 200


def test_writes_need_the_token_or_a_signed_in_page_of_our_own(live, stranger):
    running, client = live()
    browser, rows = stranger(running), [reading(1)]
    assert browser.get("/api/alarms").status_code == 200
    assert browser.get("/api/alarms", headers={"Host": "elsewhere.example"}).status_code == 400
    assert browser.post("/api/readings", json=rows).status_code == 401
    assert (
        browser.post("/api/readings", json=rows, headers={"Authorization": "Bearer wrong"}).status_code == 401
    )
    assert browser.post("/signin", data={"token": "wrong"}).status_code == 401
    signed = browser.post("/signin", data={"token": running.token, "next": "//elsewhere.example"})
    assert (signed.headers["location"], running.token in signed.headers["set-cookie"]) == ("/", False)
    for origin in ("http://elsewhere.example", "http://127.0.0.1:1", "null"):
        for sender in (browser, client):
            assert sender.post("/api/readings", json=rows, headers={"Origin": origin}).status_code == 403
    assert running.station.archive.count() == 0
    assert browser.post("/api/readings", json=rows, headers={"Origin": running.url}).status_code == 200


def test_a_station_that_others_can_reach_shows_nothing_until_signed_in(live, stranger):
    running, client = live('[http]\npublic_url = "https://pumps.example"\n')
    browser = stranger(running)
    assert [browser.get(path).status_code for path in ("/api/alarms", "/metrics", "/cap", "/healthz")] == [
        401,
        401,
        401,
        200,
    ]
    assert browser.get("/", headers={"Accept": "text/html"}).headers["location"].startswith("/signin")
    assert client.get("/metrics").status_code == 200
    browser.get(ticket := running.sign_in_url)
    assert browser.get("/api/alarms").status_code == 200
    latecomer = stranger(running)
    latecomer.get(ticket)
    forged = {"Cookie": f"{running.access.cookie}=9999999999.00"}
    statuses = [
        latecomer.get("/api/alarms", headers=forged).status_code for _ in range(10 * guard.WRONG_TOKEN_BURST)
    ]
    assert (statuses[0], set(statuses)) == (401, {401, 429})
    assert client.get("/api/alarms").status_code == 200


def test_listening_beyond_loopback_needs_sign_in(bench):
    rig = bench('[http]\nlisten = "0.0.0.0"\n')
    assert not guard.Access(rig.folder.secrets(), rig.station.settings.http).private


def test_a_stall_fails_healthz_and_stops_the_heartbeat(live, website, monkeypatch):
    running, client = live(
        f'[station]\nheartbeat = "http://{website.address}/beat"\nheartbeat_every = "20ms"\n'
    )
    wait_until(lambda: website.requests, "a heartbeat")
    with running.station.lock, monkeypatch.context() as patch:
        patch.setattr(operated, "STALL_SECONDS", 0.1)
        wait_until(lambda: client.get("/healthz").status_code == 503, "the stall to show")
        beats = len(website.requests)
        assert client.post("/api/control/status", json={}).json()["problems"][0]["name"] == "stalled"
        assert len(website.requests) <= beats + 1
    wait_until(lambda: len(website.requests) > beats + 1, "the heartbeat to resume")
    assert client.get("/healthz").status_code == 200


def test_a_failing_notifier_is_retried_and_a_hanging_one_delays_nothing(live, website, caplog):
    website.status = 500
    website.open.clear()
    running, client = live(
        f'[[notify]]\nurl = "json://user:hunter2@{website.address}/hook"\n[channels.no2]\nlimit = 1\n'
    )
    client.post("/api/readings", json=[reading(150)])
    wait_until(lambda: website.requests, "a first try")
    client.post("/api/readings", json=[reading(150) | {"channel": "no2"}])
    assert len(running.station.alarms.open()) == 2
    website.status = 200
    website.open.set()
    wait_until(lambda: running.station.alarms.outbox.counts["sent"] == 2, "both pages")
    first, second = (body for _, status, body in website.requests if status == 200)
    assert (first["title"], first["type"]) == ("[spotmesh] Critical: pm25 limit passed at a", "failure")
    assert f"{running.url}/#/alarms/" in second["message"]
    assert "hunter2" not in caplog.text + str(running.station.status()) + client.get("/metrics").text


def test_a_page_says_where_to_go(live, website):
    network = Network(("a",), np.array([[-2.09, 57.15]]), names={"a": "Harbour"})
    _, client = live(f'[[notify]]\nurl = "json://{website.address}"\n', network)
    client.post("/api/readings", json=[reading(150)])
    wait_until(lambda: website.requests, "the page")
    assert "At Harbour (a): 57.15000, -2.09000" in website.requests[0][2]["message"].splitlines()


def test_a_flood_of_alarms_is_one_message(live, website):
    limits = "".join(f"[channels.c{number}]\nlimit = 1\n" for number in range(12))
    running, client = live(f'[[notify]]\nurl = "json://{website.address}"\n{limits}')
    client.post("/api/readings", json=[reading(5) | {"channel": f"c{number}"} for number in range(12)])
    wait_until(lambda: running.station.alarms.outbox.counts["sent"] == 12, "the digest")
    assert [body["title"] for *_, body in website.requests] == ["[spotmesh] 12 alarms open"]


def test_a_url_and_a_folder_are_polled_and_rows_are_stored_once(live, website, tmp_path):
    (drop := tmp_path / "drop").mkdir()
    (drop / "bad.csv").write_text("time,site,channel,value\nsoon,b,pm25,1\n")
    (drop / "good.csv").write_text("Timestamp;Sensor_ID;pm25\n2026-03-01 10:00;b;1,5\n")
    website.body = b'[{"time": "2026-03-01T10:00:00Z", "site": "a", "channel": "pm25", "value": 3}]'
    url = f'url = "http://{website.address}/data?key=hunter2"\nheaders = {{X-Key = "k"}}'
    running, _ = live(f'[[poll]]\n{url}\nevery = "50ms"\n[[poll]]\nfolder = \'{drop}\'\nevery = "50ms"\n')
    station = running.station
    wait_until(lambda: station.counts["duplicates"] and station.archive.count() == 2, "both tables")
    assert (station.archive.history("b", "pm25").value.tolist(), website.requests[0][2]["X-Key"]) == (
        [1.5],
        "k",
    )
    website.status = 404
    wait_until(lambda: len(station.problems()) == 2, "both troubles")
    said = " ".join(problem.message for problem in station.problems())
    assert ("404" in said, "bad.csv, line 2" in said, "hunter2" in said) == (True, True, False)


def test_damage_that_no_write_touches_is_found_and_pushes_are_refused(live, monkeypatch):
    monkeypatch.setattr(runner, "LEAST_CHECK_GAP", 0.05)
    monkeypatch.setattr(runner, "CHECKING_SHARE", 1)
    running, client = live()
    ((page,),) = running.station.archive.query("SELECT rootpage FROM sqlite_master WHERE name = 'blocks'")
    with running.station.folder.database.open("r+b") as database:
        database.seek((page - 1) * 4096)
        database.write(b"\xff" * 4096)
    wait_until(lambda: client.get("/healthz").json()["problems"] == ["storage"], "the check")
    assert client.post("/api/readings", json=[reading(150)]).status_code == 503
    assert {"rule", "fault"} == {case.alarm.kind for case in running.station.alarms.open()}
    assert "limit of 100" in client.get("/api/alarms").text
