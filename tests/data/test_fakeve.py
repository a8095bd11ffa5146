from shutil import rmtree

import pytest
from conftest import fake_row, write_fakeve

from modeling_cife import InputError, load_fakeve


def test_the_real_layout_has_fakes_only_and_optional_videos(tmp_path):
    rows = [fake_row("007"), fake_row("-x1", "fa"), fake_row(1895563552699924600, "fc")]
    write_fakeve(tmp_path, rows, {"train": ["007", "-x1"], "val": [1895563552699924600], "test": []})
    (tmp_path / "videos").mkdir()
    (tmp_path / "videos" / "007.MP4").touch()
    data = load_fakeve(tmp_path)
    assert data.num_rows == {"train": 2, "validation": 1, "test": 0}
    assert data["validation"][0]["video_id"] == "1895563552699924600"
    assert list(data["train"]["aspect"]) == ["CD", "SV"]
    assert list(data["train"]["video"]) == [str(tmp_path / "videos" / "007.MP4"), None]
    assert data["train"][0]["description"] is None


def test_files_as_people_save_them_give_the_same_rows(tmp_path):
    clean = write_fakeve(tmp_path / "clean", [fake_row("a"), fake_row("b", "")])
    typed = write_fakeve(tmp_path / "typed", [fake_row("a", " FT ", label=False), fake_row("b", None, label="True")])
    (typed / "data-split" / "vid_train.txt").write_bytes(b"\xef\xbb\xbfa \r\n\r\nb\r\n")
    assert load_fakeve(typed)["train"].to_list() == load_fakeve(clean)["train"].to_list()


def test_a_changed_file_is_read_again(tmp_path):
    for title in ("First", "Second"):
        assert load_fakeve(write_fakeve(tmp_path, [fake_row("a", title=title)]))["train"][0]["title"] == title


@pytest.mark.parametrize(
    ("rows", "splits", "cause"),
    [
        ([fake_row("a")], {"train": ["b"], "val": [], "test": []}, "'b' is not in data.json"),
        ([fake_row("a")], {"train": ["a"], "val": [], "test": ["a"]}, "also in vid_train.txt"),
        ([fake_row("a")], {"train": ["a"]}, "vid_val.txt"),
        ([fake_row("a", "xx")], None, r"row 1 \(id 'a'\): the class 'xx'"),
        ([fake_row("a", label="true")], None, "a fake has a class"),
        ([fake_row("a", title=" ")], None, "row 1.*: no title"),
        ([fake_row("a"), fake_row("a", "fv")], None, "row 2: a different row"),
    ],
)
def test_a_bad_folder_gets_the_cause(tmp_path, rows, splits, cause):
    with pytest.raises(InputError, match=cause):
        load_fakeve(write_fakeve(tmp_path, rows, splits))


def test_the_corpus_loads(shared):
    assert load_fakeve(shared / "fmnv").num_rows == {"train": 1746, "validation": 169, "test": 239}


def test_a_folder_with_no_splits_is_split_by_id_alone(tmp_path):
    def splits(count):
        rmtree(write_fakeve(tmp_path, [fake_row(f"post {number}") for number in range(count)]) / "data-split")
        return {name: set(rows["video_id"]) for name, rows in load_fakeve(tmp_path).items()}

    few, many = splits(200), splits(1000)
    assert [len(ids) for ids in many.values()] == pytest.approx([800, 100, 100], abs=30)
    assert all(few[name] < many[name] for name in few)
