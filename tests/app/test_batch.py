"""`cife batch`: reading lists, and writing results that survive a kill."""

import csv
import io
import json
import sys
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from conftest import SAMPLE, launch
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from cife_cli import main
from modeling_cife import InputError
from modeling_cife.app import batch, loading
from modeling_cife.app.results_file import ResultsFile, made_from
from modeling_cife.posts.lists import Entry, read_list

SPEECH = "The bridge stays closed until spring, the mayor said."
RESULT = {
    "verdict": "unsure",
    "score": 0.5,
    "aspect_scores": {},
    "claims": [],
    "evidence": [],
    "objects": [],
    "warnings": [],
}
cells = st.text('ab é,;"\n=07-', min_size=1, max_size=8).filter(lambda text: text == text.strip())


def entries(*ids):
    return [Entry(name, {"title": "é\n=1"}, Path()) for name in ids]


def records(path):
    if path.suffix == ".csv":
        return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def run(starter, monkeypatch):
    monkeypatch.setattr(batch, "pipeline_for", lambda _: starter)
    return lambda posts, output, *flags: main(["batch", str(posts), "--output", str(output), *flags])


@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.booleans(),
)
def test_a_list_reads_the_same_however_it_was_saved(rows, separator, encoding, is_decorated):
    lines = [[" ID", "Title ", "Video Path"], *([*row, "a.mp4"] for row in rows)]
    lines = [["Posts to check"], [], *lines, ["", "", ""]] if is_decorated else lines
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "posts.csv")).open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=separator).writerows(lines)
        assert [(entry.id, entry.cells["title"]) for entry in read_list(path)] == rows


def test_ids_stay_as_typed(tmp_path):
    book = Workbook()
    for row in (["id", "title", "video"], ["007", "a", "v"], [7, 2024, "v"], [1.2345678901234568e18, "a", "v"]):
        book.active.append(row)
    book.active["A3"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    found = read_list(tmp_path / "a.xlsx")
    assert [(entry.id, entry.cells["title"]) for entry in found[:2]] == [("007", "a"), ("007", "2024")]
    assert "rounded this long id" in found[2].problem
    (tmp_path / "a.json").write_text('[{"id": 1234567890123456789, "title": "a"}, {"id": 1.10}, {"id": 0}]')
    assert [entry.id for entry in read_list(tmp_path / "a.json")] == ["1234567890123456789", "1.10", "0"]


def test_pandas_nan_is_an_empty_cell(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"title": "a", "video": NaN, "transcript": "words"}')
    (entry,) = read_list(tmp_path / "a.jsonl")
    assert (entry.problem, entry.cells) == (None, {"title": "a", "transcript": "words"})


def test_a_link_is_the_video_only_of_a_row_with_nothing_else(tmp_path):
    (tmp_path / "a.csv").write_text("title,url,transcript\na,https://a.test,\nb,https://b.test,words\n")
    assert [entry.cells.get("video") for entry in read_list(tmp_path / "a.csv")] == ["https://a.test", None]


def test_a_headline_may_open_with_a_quotation_in_unquoted_tsv(tmp_path):
    (tmp_path / "a.tsv").write_text('title\tvideo\n"No deal," says mayor\tclips\\a.mp4\n')
    post = read_list(tmp_path / "a.tsv")[0].post(allow_urls=False)
    assert (post.title, post.video) == ('"No deal," says mayor', tmp_path / "clips" / "a.mp4")


@given(st.lists(cells, min_size=1, max_size=5), st.sampled_from([".csv", ".jsonl"]), st.floats(0, 1))
def test_a_kill_at_any_byte_loses_and_doubles_no_row(ids, suffix, share):
    def finish():
        results = ResultsFile(path, entries(*ids), "model", "code")
        for index in (pending := results.resume()):
            results.add(index, RESULT, made_from(entries("")[0]))
        results.put_in_order()
        return pending

    with TemporaryDirectory() as folder:
        path = Path(folder, f"out{suffix}")
        finish()
        whole = path.read_bytes()
        path.write_bytes(kept := whole[: round(share * len(whole))])
        assert len(finish()) == len(ids) - max(0, kept.count(b"\n") - (suffix == ".csv"))
        assert path.read_bytes() == whole


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_another_runs_file_is_left_alone(tmp_path, suffix):
    (first := ResultsFile(path := tmp_path / f"out{suffix}", entries("1"), "model", "code")).resume()
    first.add(0, RESULT, None)
    ours = path.read_bytes()
    others = [(ours, "2", "model"), (ours, "1", "other")]
    for content, row, model in others + [(text, "1", "model") for text in (b"notes", b'{"id": "1", "a": 2}', b"a,b\n")]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="another list or model"):
            ResultsFile(path, entries(row), model, "code").resume()
        assert path.read_bytes() == content


def test_a_formula_is_written_as_text(tmp_path):
    ids = ["=1+1", "@SUM(A1)", "-x", "\t+cmd", "-5", "007"]
    (results := ResultsFile(tmp_path / "out.csv", entries(*ids), "model", "code")).resume()
    for index in range(len(ids)):
        results.add(index, {"error": "=A1"}, None)
    assert [row["id"] for row in records(results.path)] == ["'=1+1", "'@SUM(A1)", "'-x", "'+cmd", "-5", "007"]
    assert {row["error"] for row in records(results.path)} == {"'=A1"}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_bad_rows_are_recorded_and_tried_again(run, tmp_path, capsys, suffix):
    rows = [
        {"id": "007", "title": "Strong winds delay rocket launch", "video": "late.mp4"},
        {"id": "b", "title": "Bridge reopens today", "transcript": SPEECH},
        {"id": "c", "title": "Bridge", "video": "http://127.0.0.1:9/a.mp4"},
        {"id": "d", "video": "late.mp4"},
    ]
    (posts := tmp_path / "posts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows) + "{broken\n")
    assert run(posts, output := tmp_path / f"out{suffix}") == 1
    assert "5 posts: 1 misleading, 0 unsure, 0 consistent, 4 failed" in capsys.readouterr().out
    causes = ["no such file", "", "--allow_urls", "title is empty", "not valid JSON"]
    assert all(cause in row.get("error", "") for cause, row in zip(causes, records(output), strict=True))

    (tmp_path / "late.mp4").write_bytes(SAMPLE.read_bytes())
    posts.write_text("".join(json.dumps(row) + "\n" for row in rows[:2]))
    assert run(posts, output, "--batch_size", "2") == 0
    assert [(row["id"], row["verdict"]) for row in records(output)] == [("007", "consistent"), ("b", "misleading")]


def test_two_runs_cannot_share_a_file(run, tmp_path, capsys):
    (posts := tmp_path / "posts.csv").write_text("title,transcript\na,b\n")
    with FileLock(tmp_path / ".out.csv.lock"):
        assert run(posts, tmp_path / "out.csv") == 2
    assert "another run is writing" in capsys.readouterr().err


def test_two_machines_share_a_list(tmp_path):
    (posts := tmp_path / "posts.tsv").write_text("title\ttranscript\n" + f"Bridge reopens today\t{SPEECH}\n" * 3)
    printed = launch(2, "-m", "cife_cli", "batch", posts, "--output", tmp_path / "out.jsonl", "--device", "cpu")
    assert "3 posts: 3 misleading" in printed
    assert [row["id"] for row in records(tmp_path / "out.jsonl")] == ["1", "2", "3"]


def write_list(tmp_path, *transcripts):
    rows = "".join(f"Bridge reopens today,{text}\n" for text in transcripts)
    (posts := tmp_path / "posts.csv").write_text(f"title,transcript\n{rows}")
    return posts


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_a_row_is_done_again_when_its_file_or_the_code_changes(run, tmp_path, monkeypatch, suffix):
    posts, output = write_list(tmp_path, "said/a.txt", "It is open."), tmp_path / f"out{suffix}"
    (tmp_path / "said").mkdir()
    for text in ("The bridge is closed.", "The bridge is reopen."):
        (tmp_path / "said" / "a.txt").write_text(text)
        assert run(posts, output) == 0
        assert records(output)[0]["transcript"] == text
    superseded, before = output.with_suffix(f".superseded{suffix}"), records(output)
    assert [row["transcript"] for row in records(superseded)] == ["The bridge is closed."]

    (tmp_path / "said" / "a.txt").unlink()
    assert (run(posts, output), records(output)) == (0, before)
    monkeypatch.setattr(loading, "code_version", lambda _: "newer")
    run(posts, output)
    assert all("newer" in row["made_by"] for row in records(output))
    assert records(superseded)[1:] == before


@pytest.mark.parametrize("stage", ["examine", "encode"])
def test_no_failure_of_one_row_stops_the_rest(run, starter, tmp_path, monkeypatch, stage):
    def fail_on_odd(*given, usual=getattr(starter.processor, stage)):  # noqa: B008
        if "Odd" in repr(given):
            raise OSError(95, "Operation not supported")
        return usual(*given)

    monkeypatch.setattr(starter.processor, stage, fail_on_odd, raising=False)
    assert (
        run(write_list(tmp_path, "Odd one out.", "It is open."), output := tmp_path / "o.jsonl", "--batch_size", "2")
        == 1
    )
    assert ["error" in row for row in records(output)] == [True, False]


def test_a_row_that_kills_the_run_comes_last_the_next_time(run, starter, tmp_path, monkeypatch):
    def die_on_odd(post, usual=starter.processor.observe):
        return sys.exit(139) if "Odd" in post.transcript else usual(post)

    monkeypatch.setattr(starter.processor, "observe", die_on_odd, raising=False)
    for _ in range(2):
        with pytest.raises(SystemExit):
            run(write_list(tmp_path, "Odd one out.", "It is open."), output := tmp_path / "out.jsonl")
    assert [row["id"] for row in records(output)] == ["2"]


def test_resuming_holds_no_result_in_memory(tmp_path):
    rows = entries(*map(str, range(200)))
    results = ResultsFile(path := tmp_path / "out.jsonl", rows, "model", "code")
    for row in results.resume():
        results.add(row, RESULT | {"transcript": "word " * 20_000}, made_from(rows[row]))
    tracemalloc.start()
    assert ResultsFile(path, rows, "model", "code").resume() == []
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 10
