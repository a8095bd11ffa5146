"""The command's output, the report and the web page."""

import hashlib
import json
import os
import signal
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from shutil import copy, which

import av
import pytest
import requests
from bs4 import BeautifulSoup
from conftest import ROOT, SAMPLE, serving
from playwright.sync_api import expect, sync_playwright

from cife_cli import main
from modeling_cife.app import explain
from modeling_cife.app.page import launch
from modeling_cife.app.playback import playable
from modeling_cife.perception.media import read_media

FALSE_TITLE = "Rocket launch goes ahead on schedule in calm weather"
MARKUP = '<img src=x onerror="document.title=1"> {{ 7 * 7 }} ${7 * 7} \x1b[2J'


@pytest.fixture(autouse=True)
def loaded_once(starter, monkeypatch):
    monkeypatch.setattr(explain, "pipeline_for", lambda _: starter)


@pytest.fixture(scope="module")
def address(starter):
    page = launch(starter, server_name="127.0.0.1", prevent_thread_lock=True, quiet=True)
    yield page.local_url
    page.close()


@pytest.fixture
def browser():
    if not (chromium := which("chromium") or which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def test_help_does_not_import_torch():
    command = [sys.executable, "-X", "importtime", "-m", "cife_cli", "batch", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--output" in done.stdout
    assert "torch" not in done.stderr


def test_the_report_is_whole_and_keeps_text_as_text(tmp_path, capsys):
    video, report = copy(SAMPLE, tmp_path / "<b>clip.mp4"), tmp_path / "report.html"
    (tmp_path / "<b>clip.info.json").write_text(json.dumps({"title": f"{FALSE_TITLE} {MARKUP}"}))
    assert main(["explain", str(video), "--report", str(report)]) == 0
    assert "\x1b" not in capsys.readouterr().out
    page = BeautifulSoup(report.read_text(), "html.parser")
    assert MARKUP[:-5] in page.h1.text
    assert all(
        text in page.text for text in ("<b>clip.mp4", hashlib.sha256(SAMPLE.read_bytes()).hexdigest(), "starter")
    )
    assert all(image["src"].startswith("data:image/jpeg") for image in page.select("[src]"))
    assert not page.select("script, link, a")
    assert all(page.select(part) for part in (".timeline .cited", "figure img", "mark", ".share"))

    assert main(["explain", str(video), "--report", str(report)]) == 0
    for other in (report, video):
        before = other.read_bytes()
        assert main(["explain", str(video), "--title", "Another title", "--report", str(other)]) == 2
        assert other.read_bytes() == before


def test_a_cut_off_file_says_so(tmp_path, capsys, shared):
    content = (shared / "containers" / "starts_at_10s.mp4").read_bytes()
    (video := tmp_path / "cut.mp4").write_bytes(content[: len(content) * 6 // 10])
    assert main(["explain", str(video), "--title", "A cartoon", "--description", "A cartoon forest."]) == 0
    assert "Warning: The file is damaged or cut off: its picture stops at 0:01 of 0:04" in capsys.readouterr().out


@pytest.mark.parametrize("width", [1280, 390])
def test_a_days_work_in_a_browser(browser, address, tmp_path, width):
    page, asked = browser.new_page(viewport={"width": width, "height": 850}), []
    page.on("request", lambda request: asked.append(request.url))
    page.set_default_timeout(120_000)
    page.goto(address)
    page.get_by_role("button", name="Check").click()
    expect(page.locator(".cife .warning")).to_contain_text("drop a video first", timeout=30_000)
    page.locator("#cife-video input[type=file]").set_input_files(SAMPLE)
    page.wait_for_function("document.getElementById('cife-player')?.readyState > 0")
    page.get_by_label("Title").fill(FALSE_TITLE)
    page.get_by_role("button", name="Check").click()
    (evidence := page.locator(".misleading .evidence li").first).locator("button").click()
    start = float(evidence.get_attribute("data-time"))
    assert 0 < start <= page.evaluate("document.getElementById('cife-player').currentTime") < start + 3
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.get_by_label("Title").fill(f"Strong winds delay rocket launch {MARKUP[:-5]}")
    page.get_by_label("Title").press("Enter")
    expect(page.locator(".cife h1")).to_contain_text(MARKUP[:-5], timeout=120_000)
    with page.expect_download() as download:
        page.get_by_text("Download the report").click()
    download.value.save_as(tmp_path / "report.html")
    assert "Strong winds delay" in (tmp_path / "report.html").read_text()
    assert page.title() == "CIFE"
    assert all(url.startswith((address, "data:", "blob:")) for url in asked)


def test_the_page_takes_uploads_only(address):
    asked = []

    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    with serving(Site) as site:
        for path, cause in ((f"{site}/a.mp4", "uploads only"), (str(SAMPLE), "event: error")):
            video = {"path": path, "meta": {"_type": "gradio.FileData"}}
            call = f"{address}gradio_api/call/check"
            event = requests.post(call, json={"data": [video, FALSE_TITLE, None]}).json()["event_id"]
            assert cause in requests.get(f"{call}/{event}").text
    assert not asked


def test_the_space_serves_the_page_and_leaves_nothing_behind(tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    (abandoned := temporary / "cife-page-old").mkdir()
    (abandoned / "lock").touch()
    places = {"TMPDIR": str(temporary), "HF_ASSETS_CACHE": str(tmp_path / "assets"), "GRADIO_SERVER_NAME": "127.0.0.1"}
    command, options = (
        [sys.executable, "-u", "app.py"],
        {"cwd": ROOT / "examples" / "space", "env": os.environ | places},
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as space:
        try:
            address = next(line for line in space.stdout if b"http://" in line).split()[-1].decode()
            (upload,) = requests.post(f"{address}/gradio_api/upload", files={"files": SAMPLE.read_bytes()}).json()
            video, call = {"path": upload, "meta": {"_type": "gradio.FileData"}}, f"{address}/gradio_api/call/check"
            event = requests.post(call, json={"data": [video, FALSE_TITLE, None]}).json()["event_id"]
            assert "Misleading" in requests.get(f"{call}/{event}").text
            (folder,) = temporary.glob("cife-page-*")
            kept = [*tmp_path.rglob("*.html"), *tmp_path.rglob("*.safetensors"), Path(upload)]
            assert len(kept) > 2
            assert all(path.is_relative_to(folder) for path in kept)
            assert folder.stat().st_mode & 0o077 == 0
        finally:
            space.terminate()
    assert not folder.exists()


def test_a_file_that_starts_late_is_played_from_zero(tmp_path):
    with av.open(SAMPLE) as source, av.open(late := tmp_path / "late.mp4", "w") as output:
        copies = [output.add_stream_from_template(stream) for stream in source.streams]
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.pts, packet.dts = (time + round(10 / packet.time_base) for time in (packet.pts, packet.dts))
            packet.stream = copies[packet.stream.index]
            output.mux(packet)
    assert playable(SAMPLE, tmp_path) == SAMPLE
    with av.open(playable(late, tmp_path)) as played:
        assert next(played.decode(video=0)).time == pytest.approx(read_media(late).frames[0].time, abs=0.05)


def test_an_interrupt_while_starting_prints_nothing():
    command = [sys.executable, "-X", "importtime", "-m", "cife_cli", "explain", str(SAMPLE), "--title", "Launch"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as started:
        next(line for line in started.stderr if b"torch" in line)
        started.send_signal(signal.SIGINT)
        assert b"Traceback" not in started.stderr.read()
    assert started.returncode == 130
