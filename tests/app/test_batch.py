"""`cife batch`: reading lists, and writing results that survive a kill."""

import csv
import io
import json
import sys
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from conftest import SAMPLE
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from stand_in import script, stand_in  # noqa: F401
from warm import launch

from cife_cli import main
from modeling_cife import InputError
from modeling_cife.app import loading
from modeling_cife.app.results_file import ResultsFile, made_from
from modeling_cife.posts.lists import NO_LANGUAGE, NO_ORIGINAL, Entry, read_list
from modeling_cife.provenance import Archive

SPEECH = "The bridge stays closed until spring, the mayor said."
RESULT = {
    "verdict": "unsure",
    "score": 0.5,
    "aspect_scores": {},
    "claims": [],
    "evidence": [],
    "objects": [],
    "warnings": [],
    "language": {"title": "en", "speech": []},
    "seen_before": [],
    "comparison": None,
}
cells = st.text('ab é,;"\n=07-', min_size=1, max_size=8).filter(lambda text: text == text.strip())


def entries(*ids):
    return [Entry(name, {"title": "é\n=1"}, Path(), headings=("note",), others={"note": name}) for name in ids]


def records(path):
    if path.suffix == ".csv":
        return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture
def run(stand_in):  # noqa: F811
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
    first.add(0, RESULT, "")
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
        results.add(index, {"error": "=A1"}, "")
    assert [row["id"] for row in records(results.path)] == ["'=1+1", "'@SUM(A1)", "'-x", "'+cmd", "-5", "007"]
    assert all(row["note"] == row["id"] for row in records(results.path))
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


@pytest.mark.processes
def test_two_machines_share_a_list(tmp_path):
    (posts := tmp_path / "posts.tsv").write_text("title\ttranscript\n" + f"Bridge stays closed\t{SPEECH}\n" * 3)
    cife, reports = script(tmp_path, "from cife_cli import main; sys.exit(main())"), tmp_path / "reports"
    printed = launch(
        2, cife, "batch", posts, "--output", tmp_path / "out.jsonl", "--reports", reports, "--device", "cpu"
    )
    assert "3 posts: 0 misleading, 0 unsure, 3 consistent" in printed
    assert len(list(reports.iterdir())) == 4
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


@pytest.mark.parametrize("stage", ["case_of", "explain_cases"])
def test_no_failure_of_one_row_stops_the_rest(run, stand_in, tmp_path, monkeypatch, stage):  # noqa: F811
    def fail_on_odd(*given, usual=getattr(stand_in, stage)):  # noqa: B008
        if "Odd" in repr(given):
            raise OSError(95, "Operation not supported")
        return usual(*given)

    monkeypatch.setattr(stand_in, stage, fail_on_odd)
    assert (
        run(write_list(tmp_path, "Odd one out.", "It is open."), output := tmp_path / "o.jsonl", "--batch_size", "2")
        == 1
    )
    assert ["error" in row for row in records(output)] == [True, False]


def test_a_row_that_kills_the_run_comes_last_the_next_time(run, stand_in, tmp_path, monkeypatch):  # noqa: F811
    def die_on_odd(post, *more, usual=stand_in.case_of):
        return sys.exit(139) if "Odd" in post.transcript else usual(post, *more)

    monkeypatch.setattr(stand_in, "case_of", die_on_odd)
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


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_the_lists_own_columns_come_back_as_they_are_now(run, stand_in, tmp_path, suffix):  # noqa: F811
    posts, output = tmp_path / "posts.csv", tmp_path / f"out{suffix}"
    posts.write_text(f'Title,transcript,Assigned To,Score,Notes\nBridge reopens,"{SPEECH}",Zoë,007,\n')
    assert run(posts, output) == 0
    ((*_, assigned, score, notes),) = (row.items() for row in records(output))
    assert (assigned, score, notes[0], not notes[1]) == (("Assigned To", "Zoë"), ("list_Score", "007"), "Notes", True)

    posts.write_text(f'Title,transcript,Notes,"a,b"\nBridge reopens,"{SPEECH}",Called the mayor,1\n')
    assert run(posts, output) == 0
    assert list(records(output)[0].items())[-2:] == [("Notes", "Called the mayor"), ("a,b", "1")]
    assert len(stand_in.asked) == 1

    edited = output.read_bytes().replace(b"Called the mayor", b"Typed into the results")
    output.write_bytes(edited)
    assert (run(posts, output), output.read_bytes()) == (2, edited)


def test_a_row_is_done_again_when_its_original_or_language_changes(run, stand_in, tmp_path):  # noqa: F811
    posts, output, content = tmp_path / "posts.csv", tmp_path / "out.jsonl", SAMPLE.read_bytes()
    (tmp_path / "a.mp4").write_bytes(content)
    for original, language, tail in (
        ("", "", b""),
        ("b.mp4", "", b""),
        ("b.mp4", "", b"\0" * 8),
        ("b.mp4", "Persian", b"\0" * 8),
    ):
        (tmp_path / "b.mp4").write_bytes(content + tail)
        posts.write_text(f"title,video,original,speech_language\nDam,a.mp4,{original},{language}\n")
        assert (run(posts, output), run(posts, output)) == (0, 0)
    asked = [(post.original and post.original.name, post.language) for post, _ in stand_in.asked]
    assert asked == [(None, None), ("b.mp4", None), ("b.mp4", None), ("b.mp4", "fa")]


def test_results_go_out_of_date_with_the_archive(run, stand_in, tmp_path):  # noqa: F811
    archive, output = Archive(tmp_path / "archive", create=True), tmp_path / "out.csv"
    (posts := tmp_path / "posts.csv").write_text(f"title,video\nHere again,{SAMPLE}\n")
    assert run(posts, output, "--archive", str(tmp_path)) == 2
    for change, checks in (
        (str, 1),
        (str, 1),
        (lambda: archive.add(SAMPLE, id="a"), 2),
        (lambda: archive.remove("a"), 3),
    ):
        change()
        assert (run(posts, output, "--archive", str(tmp_path / "archive")), len(stand_in.asked)) == (0, checks)
    (row,) = records(output)
    assert row["seen_before"] == '2019-01-02, "Old <b>", https://example.org/old, id x1'
    assert 'trimmed 0:00.0-0:04.0 of the original Speech lost: "Nobody says <b>"' in row["comparison"]


def test_an_exports_language_is_never_forced_on_the_speech(run, stand_in, tmp_path):  # noqa: F811
    rows = [f"Dam,{SAMPLE},{cells}\n" for cells in ("es,,", "EN-us,,", "qme,,", ",klingon,", ",,TRUE")]
    (posts := tmp_path / "posts.csv").write_text("title,video,language,speech_language,original\n" + "".join(rows))
    output = tmp_path / "out.jsonl"
    assert run(posts, output) == 0
    assert {(post.language, post.original) for post, _ in stand_in.asked} == {(None, None)}
    notes = [" ".join(row["warnings"]) for row in records(output)]
    assert "says Spanish, but the speech was taken for English" in notes[0]
    assert notes[1:] == ["", "", NO_LANGUAGE, NO_ORIGINAL]


def test_yt_dlps_own_rows_leave_their_cookies_behind(run, tmp_path):
    row = {
        "extractor_key": "Youtube",
        "title": "Dam",
        "filename": str(SAMPLE),
        "cookies": "SID=secret",
        "uploader": "Ann",
    }
    (posts := tmp_path / "posts.jsonl").write_text(json.dumps(row | {"url": "https://cdn.test/?key=secret"}))
    assert run(posts, output := tmp_path / "out.jsonl") == 0
    assert records(output)[0]["uploader"] == "Ann"
    assert "secret" not in output.read_text()
