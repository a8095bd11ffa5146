"""The web page, in a real browser."""

import base64
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from itertools import combinations
from pathlib import Path
from shutil import copy

import av
import numpy as np
import pytest
import requests
from conftest import ROOT, SAMPLE, serving
from gradio_client import Client, handle_file
from playwright.sync_api import expect
from stand_in import ARABIC_TITLE, FALSE_TITLE, MARKUP, TRUE_TITLE, StandIn, browser, script  # noqa: F401

from modeling_cife.app.page import launch
from modeling_cife.posts.downloads import read_download
from modeling_cife.provenance import Archive

expect.set_options(timeout=60_000)
PHONE, LAPTOP = {"width": 390, "height": 660}, {"width": 1366, "height": 650}
DROP = """(target, files) => {
  const dataTransfer = new DataTransfer();
  const bytesOf = (content) => Uint8Array.from(atob(content), (character) => character.charCodeAt());
  for (const [name, content] of files) dataTransfer.items.add(new File([bytesOf(content)], name));
  target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def model():
    return StandIn()


@pytest.fixture(scope="module")
def address(model, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patcher:
        patcher.setenv("GRADIO_TEMP_DIR", "")  # so that it is put back
        archive = tmp_path_factory.mktemp("archive")
        Archive(archive, create=True)
        page = launch(model, archive, server_name="127.0.0.1", prevent_thread_lock=True, quiet=True)
        yield page.local_url
        page.close()


@pytest.fixture(scope="module")
def window(browser):  # noqa: F811
    """One for all, so that Gradio's scripts are compiled once."""
    return browser.new_context()


@pytest.fixture
def page(window, address, model):
    page, asked, errors = window.new_page(), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.set_viewport_size(LAPTOP)
    page.goto(address)
    yield page
    model.may_go.set()
    assert (page.title(), errors) == ("CIFE", [])
    assert all(url.startswith((address, "data:", "blob:")) for url in asked)
    page.close()


def choose(page, *files):
    page.locator("#cife-video input[type=file]").set_input_files(files)


def drop(page, selector, *files):
    page.locator(selector).evaluate(DROP, [(file.name, base64.b64encode(file.read_bytes()).decode()) for file in files])


def check(page, title):
    page.get_by_label("Title").fill(title)
    page.get_by_role("button", name="Check", exact=True).click()


def download(page, label="Download the report"):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    return started.value.suggested_filename, Path(started.value.path()).read_text()


def test_a_result_belongs_to_what_is_on_screen(page, model, tmp_path):
    result, status = page.locator("#cife-result"), page.locator("#cife-status")
    check(page, FALSE_TITLE)
    expect(status).to_contain_text("drop a video first")
    choose(page, SAMPLE)
    model.may_go.clear()
    check(page, FALSE_TITLE)
    expect(status).to_contain_text("Listening")
    check(page, f"{TRUE_TITLE} {MARKUP[:-5]}")
    expect(status).to_contain_text("Waiting its turn")
    page.reload()
    expect(status).to_contain_text("Waiting its turn")
    model.may_go.set()
    expect(result.locator(".consistent h1")).to_have_text(f"{TRUE_TITLE} {MARKUP[:-5]}")
    first = download(page)

    page.get_by_label("Title").fill(FALSE_TITLE)
    expect(status).to_contain_text("has changed")
    expect(result).to_be_empty()
    expect(page.get_by_text("Download the report")).to_be_hidden()
    page.get_by_label("Title").press("Enter")
    expect(result).to_contain_text("Misleading")
    page.reload()
    expect(result).to_contain_text("Misleading")
    second = download(page)
    assert (first[0][:19], second[0][:19]) == ("strong-winds-delay-", "rocket-launch-goes-")
    assert (TRUE_TITLE in first[1], FALSE_TITLE in second[1], TRUE_TITLE in second[1]) == (True, True, False)
    assert json.loads(download(page, "ClaimReview")[1])["claimReviewed"] == FALSE_TITLE

    model.may_go.clear()
    check(page, TRUE_TITLE)
    expect(status).to_contain_text("Listening")
    drop(page, "#cife-player", copy(SAMPLE, tmp_path / "other.mp4"))
    model.may_go.set()
    expect(page.locator("#cife-player[src$='other.mp4']")).to_be_visible()
    expect(result).to_be_empty()
    page.get_by_role("button", name="Check", exact=True).click()
    expect(result).to_contain_text("other.mp4")


def test_progress_verdict_and_evidence_are_within_reach(page, model):
    choose(page, SAMPLE)
    for size, title in ((PHONE, ARABIC_TITLE), (LAPTOP, FALSE_TITLE)):
        page.set_viewport_size(size)
        model.may_go.clear()
        check(page, title)
        expect(page.get_by_text("Listening…")).to_be_in_viewport(ratio=1)
        model.may_go.set()
        expect(page.locator(".verdict")).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        labels = [label.bounding_box() for label in page.locator(".timeline .cited").all()]
        assert len(labels) == 4
        for a, b in combinations(labels, 2):
            assert a["y"] != b["y"] or abs(a["x"] - b["x"]) > 15

    page.wait_for_function("document.getElementById('cife-player').readyState > 0")
    page.evaluate("document.getElementById('cife-player').play = async () => {}")
    reached = set()
    for _ in range(9):
        page.keyboard.press("Tab")
        if page.locator(".cife button:focus").count():
            page.keyboard.press("Enter")
            reached.add(round(page.evaluate("document.getElementById('cife-player').currentTime"), 1))
    assert reached == {4.2, 8.0, 8.2, 9.0, 1.0, 6.0, 10.0}


def test_several_downloads_are_checked_and_ranked(page, model, tmp_path):
    for name, title in (("a", TRUE_TITLE), ("b", FALSE_TITLE)):
        copy(SAMPLE, tmp_path / f"{name}.mp4")
        (tmp_path / f"{name}.info.json").write_text(json.dumps({"title": title, "uploader": f"Poster {name}"}))
    for name in ("a.webp", "a.en.vtt", "c.mp4.part"):
        (tmp_path / name).write_text("left by yt-dlp")
    choose(page, *sorted(tmp_path.iterdir()))
    page.get_by_role("button", name="Check all").click()
    rows = page.locator("#cife-list li")
    expect(rows).to_have_text([f"{FALSE_TITLE}Misleading 0.97", f"{TRUE_TITLE}Consistent 0.04"])
    expect(page.locator("#cife-result")).to_contain_text("Posted by Poster a")
    rows.first.click()
    expect(page.locator("#cife-result")).to_contain_text("Posted by Poster b")

    (subtitles := tmp_path / "own.srt").write_text("1\n00:01,000 --> 00:03,000\nIt is windy.")
    page.locator("summary").click()
    page.get_by_label("SRT, VTT or text").set_input_files(subtitles)
    page.get_by_label("Original", exact=True).set_input_files(SAMPLE)
    page.get_by_label("Language of the speech").select_option(label="Persian")
    page.get_by_role("button", name="Check", exact=True).click()
    expect(page.locator(".evidence li").first).to_contain_text("supplied subtitles It is windy.")
    post, archive = model.asked[-1]
    assert read_download(post.video).uploader == "Poster b"
    assert (post.video.name, post.original.name, post.language, archive.file.parent.name) == (
        "b.mp4",
        SAMPLE.name,
        "fa",
        "archive0",
    )


def test_hevc_plays(page, tmp_path):
    with av.open(video := tmp_path / "phone.mov", "w") as output:
        stream = output.add_stream("libx265", 8, {"x265-params": "log-level=0"}, width=64, height=48)
        for frame in [*(av.VideoFrame.from_ndarray(np.full((48, 64, 3), 200, np.uint8)) for _ in range(8)), None]:
            output.mux(stream.encode(frame))
    choose(page, video)
    page.wait_for_function("document.getElementById('cife-player')?.videoWidth == 64")


def test_the_page_takes_uploads_only(address):
    asked = []

    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    with serving(Site) as site:
        remote, local = (
            {"path": path, "meta": {"_type": "gradio.FileData"}} for path in (f"{site}/a.mp4", str(SAMPLE))
        )
        for data, cause in (
            ([remote, FALSE_TITLE, None], "uploads only"),
            ([None, remote, None], "drop a video first"),
            ([local, FALSE_TITLE, None], "event: error"),
            ([str(SAMPLE), FALSE_TITLE, None], "uploads only"),
        ):
            event = requests.post(call := f"{address}gradio_api/call/check", json={"data": data}).json()["event_id"]
            assert cause in requests.get(f"{call}/{event}").text
        assert "uploads only" in requests.get(f"{address}gradio_api/file={site}/a.mp4").text
    assert not asked


@pytest.mark.processes
def test_the_space_serves_the_page_and_leaves_nothing_behind(tmp_path):
    (abandoned := tmp_path / "tmp" / "cife-page-old").mkdir(parents=True)
    (abandoned / "lock").touch()
    places = {
        "TMPDIR": str(abandoned.parent),
        "HF_ASSETS_CACHE": str(tmp_path / "assets"),
        "GRADIO_SERVER_NAME": "127.0.0.1",
    }
    app = script(tmp_path, f"import runpy; runpy.run_path({str(ROOT / 'examples' / 'space' / 'app.py')!r})")
    with subprocess.Popen([sys.executable, "-u", app], stdout=subprocess.PIPE, env=os.environ | places) as space:
        try:
            address = next(line for line in space.stdout if b"http://" in line).split()[-1].decode()
            client = Client(address, verbose=False, download_files=False, analytics_enabled=False)
            shown, report = client.predict(handle_file(SAMPLE), FALSE_TITLE, None, api_name="/check")
            assert "Misleading" in shown
            assert "Misleading" in requests.get(report["url"]).text
            (folder,) = abandoned.parent.glob("cife-page-*")
            for kind in ("*.html", "*.safetensors", "*.mp4"):
                assert {path.is_relative_to(folder) for path in tmp_path.rglob(kind)} == {True}
            assert folder.stat().st_mode & 0o077 == 0
        finally:
            space.terminate()
    assert not folder.exists()
