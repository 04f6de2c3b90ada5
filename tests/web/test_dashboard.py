"""One lab and one real server for most tests, so they stay in one file."""

import base64
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import quote

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import nird
from nird.data.findings import UNUSUAL_SPECTRUM
from nird.data.simulation import simulate
from nird.store import Ledger
from nird.web.app import ROUTES
from nird.web.dashboard import Dashboard
from nird.web.geometry import curve
from tests.support import NIRD, ROOT, rows, run

ODD = '=<img src=x onerror="alert(1)">&'
CONFIG = """state_dir: state
instruments:
  bench: {watch: inbox, model: grain.nird, transfer: none, settle_seconds: 0, checks: {pattern: "CHECK*"}}
"""


class Answer(NamedTuple):
    status: int
    headers: dict
    text: str


class Server:
    def __init__(self, process):
        self.process = process
        line = process.stderr.readline()
        assert "http://" in line, line + process.stderr.read()
        self.port = int(re.search(r":(\d+)/", line)[1])

    def get(self, path, status=200, method="GET", **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        answer = Answer(response.status, dict(response.getheaders()), response.read().decode())
        connection.close()
        assert answer.status == status, answer.text
        return answer

    def json(self, path, status=200):
        return json.loads(self.get(path, status).text)

    def metrics(self):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


@contextmanager
def serving(config, **environment):
    command = [*NIRD, "web", "--config", config, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()
        assert process.stderr.read() == ""


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    """Thirty samples whose moisture reads 0.5 high, a check sample, a spike under an odd name and a broken file."""
    folder, lab = tmp_path_factory.mktemp("lab"), simulate()
    nird.save(nird.calibrate(lab.master.take(range(68)), lab.references), folder / "grain.nird")
    scans = lab.master.take(range(68, 100))
    y = scans.y.copy()
    y[-1, 100] += 0.5
    (folder / "inbox").mkdir()
    ids = [*scans.ids[:30], "CHECK1", ODD]
    nird.write_spectra(nird.Spectra(scans.x, y, ids, "nm", "absorbance"), folder / "inbox/day.csv")
    (folder / "inbox/day.csv").write_text((folder / "inbox/day.csv").read_text().replace("'=", "="))
    (folder / "inbox/<b>note.csv").write_text("no spectrum\n")
    (path := folder / "nird.yaml").write_text(CONFIG)
    subprocess.run([*NIRD, "run", "--config", path, "--once"], capture_output=True)
    moisture = lab.references.values["moisture"][68:98] - 0.5
    lines = [f"{sample},{value:.2f}" for sample, value in zip(ids, moisture, strict=False)]
    (folder / "lab.csv").write_text("\n".join(["sample_id,moisture", *lines]))
    run("reference", "import", folder / "lab.csv", "--config", path)
    with Ledger(folder / "state") as store:
        yesterday = (datetime.now(UTC) - timedelta(1)).isoformat()
        store.query("INSERT INTO events VALUES (NULL, 'bench', ?, ?)", yesterday, f"new lamp {ODD}")
    return path


@pytest.fixture(scope="module")
def server(config):
    with serving(config) as started:
        yield started


def test_pages_downloads_and_metrics_agree_with_the_commands(server, config):
    stored = rows(run("results", "--config", config).stdout)
    assert len(stored) == 62
    assert rows(server.get("/results.csv").text) == stored
    assert [row["sample_id"] for row in rows(server.get(f"/results.csv?sample={quote(ODD)}").text)] == [f"'{ODD}"] * 2

    first = server.json("/api/results?limit=40")
    rest = server.json(f"/api/results?limit=40&before={first['before']}")
    assert rest["before"] is None
    paged = [each["result_id"] for each in first["results"] + rest["results"] if each["kind"] == "sample"]
    assert paged[::-1] == [row["result_id"] for row in stored]
    spectrum = server.json(f"/api/results/{stored[2]['result_id']}/spectrum")
    assert spectrum["y"] == nird.read_spectra(config.parent / "inbox/day.csv").y[1].tolist()

    metrics = server.metrics()
    assert all(name.startswith("nird_") for name, *_ in metrics)
    assert 0 <= metrics["nird_instrument_last_file_age_seconds", "bench"] < 600
    assert metrics["nird_instrument_rejected_files", "bench"] == 1
    assert metrics["nird_results_total",] == 64
    assert [value for key, value in metrics.items() if key[0] == "nird_chart_alarm" and "moisture" in key] == [1, 0]
    manual = (ROOT / "docs/dashboard.md").read_text()
    names = re.findall(r"# TYPE (\w+)", server.get("/metrics").text)
    assert [each for each in [*names, *ROUTES] if f"`{each.replace('{result_id}', 'ID')}`" not in manual] == []


def test_search(server):
    assert server.get("/results?sample=+sim070+").text.count(">sim070</a>") == 2
    suggested = re.findall(r'sample=(\w+)">', server.get("/results?sample=SIM07").text)
    assert sorted(suggested) == [f"sim07{digit}" for digit in range(10)]
    assert "No results for" in server.get("/results?sample=%25").text


def test_an_invalid_result_shows_its_reason_and_no_number(server):
    for result in (found := server.json(f"/api/results?sample={quote(ODD)}")["results"]):
        assert (result["status"], result["value"]) == ("invalid", None)
        page = server.get(f"/results/{result['result_id']}").text
        assert re.search(r'class="big">\s*no value', page)
        assert "most at 1500" in page
        assert "<polyline" in page
        # Without its sign, since pages write a true minus and not a hyphen.
        assert f"{abs(result['estimate']):#.4g}" not in re.sub("<[^>]*>", "", page)
    assert len(found) == 2


def test_the_charts_show_the_alarm_and_the_proposal(server):
    moisture = server.json("/api/charts")["charts"][0]
    assert moisture["proposal"]["bias"] == pytest.approx(-0.5, abs=0.1)
    assert "Proposed correction" in server.get("/").text
    page = server.get("/charts").text
    assert page.count('class="violation"') == sum(bool(each["violations"]) for each in moisture["points"]) > 20
    assert "new lamp" in page
    assert "check sample CHECK1" in page


def test_a_check_chart_follows_a_new_laboratory_value(config, tmp_path):
    shutil.copytree(config.parent, tmp_path, dirs_exist_ok=True)
    dashboard = Dashboard(tmp_path / "nird.yaml")
    assert [chart.state for chart in dashboard.charts() if chart.check_sample] == ["ok", "ok"]
    (tmp_path / "lab.csv").write_text("sample_id,moisture\nCHECK1,20\n")
    run("reference", "import", tmp_path / "lab.csv", "--config", tmp_path / "nird.yaml")
    assert [chart.state for chart in dashboard.charts() if chart.check_sample] == ["alarm", "ok"]


def test_text_stays_text(server):
    for path in ("/", "/charts", "/files", f"/results?sample={quote(ODD)}&instrument={quote(ODD)}"):
        _, headers, page = server.get(path)
        assert "&lt;" in page
        assert not re.search(r"<img src=x|<b>note|https?://", page)
        assert headers["content-security-policy"].startswith("default-src 'none'")
    assert "&lt;img" in server.get(f"/results/{quote(ODD)}", 404).text


def test_bad_requests_get_a_sentence(server):
    for path in ("results?limit=0", "results?before=" + "9" * 30, "files?skip=x", "results?sample=" + "x" * 2000):
        assert "takes" in server.json(f"/api/{path}", 400)["error"]
    assert "takes a time" in server.get("/results.csv?since=soon", 400).text
    server.get("/", 405, "POST")
    for host in ("lab.example", "127.0.0.1.example", "localhost@lab.example", ""):
        assert "sim0" not in server.get("/", 400, Host=host).text
    for host in ("localhost:1234", "[::1]:80"):
        server.get("/healthz", Host=host)


def test_a_password(tmp_path):
    (config := tmp_path / "nird.yaml").write_text(CONFIG)
    assert "needs a password" in run("web", "--config", config, "--host", "0.0.0.0", status=2).stderr
    (tmp_path / "NIRD_WEB_PASSWORD").write_text("grün: 7\n")

    def signed(password):
        return {"Authorization": "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()}

    with serving(config, CREDENTIALS_DIRECTORY=str(tmp_path)) as server:
        for path in [*ROUTES, "/static/style.css"]:
            server.get(path, 401)
        server.get("/", 401, **signed("grün"))
        server.get("/", 401, Authorization="Basic \xff")
        server.get("/", Host="lab.example", **signed("grün: 7"))
        connection, statuses = HTTPConnection("127.0.0.1", server.port), set()
        for _ in range(45):
            connection.request("GET", "/", headers=signed("guess"))
            (response := connection.getresponse()).read()
            statuses.add(response.status)
        connection.close()
        assert statuses == {401, 429}


def test_a_spike_survives_in_a_long_spectrum():
    y = np.zeros(50_000)
    y[12_345] = 1
    heights = [pair.split(",")[1] for pair in curve(np.arange(len(y), dtype=float), y).vertices.split()]
    assert len(heights) <= 1200
    assert len(set(heights)) == 2


@pytest.fixture
def browser(tmp_path):
    if not ((chromium := shutil.which("chromium")) and (driver := shutil.which("chromedriver"))):
        pytest.skip("needs chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags = [*flags.split(), "disable-sync", f"user-data-dir={tmp_path}/profile"]
    if os.geteuid() == 0:
        flags.append("no-sandbox")
    for flag in flags:
        options.add_argument(f"--{flag}")
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": {"width": 375, "height": 700}})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


def test_on_a_phone_from_before_the_first_start_until_the_server_is_gone(config, browser, tmp_path):
    from selenium.webdriver.support.wait import WebDriverWait

    def shows(text):
        browser.execute_script("document.dispatchEvent(new Event('visibilitychange'))")
        wait(text)

    def wait(text):
        WebDriverWait(browser, 40, 0.1).until(
            lambda _: text in browser.execute_script("return document.body.innerText")
        )
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 375

    shutil.copytree(config.parent, lab := tmp_path / "lab", ignore=shutil.ignore_patterns("state"))
    with serving(lab / "nird.yaml") as server:
        for path in ROUTES:
            server.get(path, 404 if "{" in path else 200)
        assert server.json("/healthz?lab", 503)["daemon"] == "stopped"
        assert not (lab / "state").exists()
        browser.get(home := f"http://127.0.0.1:{server.port}/")
        wait("No results yet")
        with subprocess.Popen([*NIRD, "run", "--config", lab / "nird.yaml"], stderr=subprocess.DEVNULL) as daemon:
            try:
                wait(ODD)
                shows("Daemon running")
            finally:
                daemon.terminate()
        browser.find_element("name", "sample").send_keys("sim070\n")
        wait("Download CSV")
        browser.find_element("link text", "sim070").click()
        wait("prediction interval")
        assert browser.find_element("css selector", "polyline").size["width"] > 200
        for path, text in (("charts", "CHECK1"), ("files", "<b>note.csv"), ("", "Daemon stopped")):
            browser.get(home + path)
            wait(text)
        assert browser.get_log("browser") == []
    shows("Cannot reach the server")


SHIFTING_READER = """
import nird

class Shifting(nird.Reader):
    name = "{name}"

    def recognises(self, source):
        return source.data.startswith(b"ODD")

    def read(self, source):
        x, y = (list(map(float, line.split(","))) for line in source.data.decode().splitlines()[1:])
        return nird.Spectra(x, [value + {shift} for value in y])

@nird.hookimpl
def nird_readers():
    return [Shifting]
"""


def test_a_stored_file_is_read_by_the_reader_that_the_daemon_chose(bench):
    for name, shift in (("configured", 0), ("extra", 0.001)):
        (bench.folder / name).mkdir()
        (bench.folder / name / f"{name}.py").write_text(SHIFTING_READER.format(name=name, shift=shift))
    bench.config.write_text(bench.config.read_text() + "plugin_dirs: [configured]\n")
    lines = [",".join(map(str, values)) for values in (bench.spectra.x, bench.spectra.y[0])]
    bench.drop("scan.odd", "\n".join(["ODD", *lines, ""]).encode())
    bench.run("run", "--once", "--plugin-dir", bench.folder / "extra")
    [result] = bench.results()
    dashboard = Dashboard(bench.config, [bench.folder / "extra"])
    with dashboard.store() as store:
        shown = dashboard.spectrum(store, result.result_id)
    assert shown.y[0].tolist() == bench.spectra.y[0].tolist()


def test_a_result_page_says_what_to_do(server):
    flagged = next(row for row in server.json("/api/results")["results"] if "unusual_spectrum" in row["codes"].split())
    assert UNUSUAL_SPECTRUM.advice in server.get(f"/results/{flagged['result_id']}").text


def test_results_that_went_out_before_an_alarm_are_marked(server, config):
    recalled = [row for row in rows(run("recall", "--config", config).stdout) if row["status"] == "ok"]
    assert {row["property"] for row in recalled} == {"moisture"}
    assert server.get("/results").text.count("now in doubt") >= len(recalled) > 20
    assert server.get(f"/results/{recalled[0]['result_id']}").text.count("now in doubt") == 1
