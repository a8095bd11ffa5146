import json

import numpy as np
import pytest
import sacrebleu
from conftest import fake_row, write_fakeve
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.meteor_score import meteor_score
from PIL import Image
from rouge_score.rouge_scorer import RougeScorer
from sentence_transformers import SentenceTransformer
from sklearn.metrics import brier_score_loss, f1_score, roc_auc_score

from cife_cli import main
from modeling_cife import InputError
from modeling_cife.app import evaluate
from modeling_cife.evaluation import metrics, plots, scores
from modeling_cife.evaluation.wordnet import HOW_TO_INSTALL, find_wordnet
from modeling_cife.runtime import pretrained

OURS = ["The title claims a large flood, but the video shows a car.", "Nothing fits.", "the speech was replaced here"]
THEIRS = ["The title claims a big flood. The video shows an auto.", "Footage was cut in.", "The speech is replaced."]
ROWS = [fake_row("007", "ft"), fake_row("1895563552699924612", "fv"), fake_row("c", "ft"), fake_row("d", "")]
PREDICTIONS = [
    {"id": "007", "explanation": ROWS[0]["annotation"], "score": 0.9, "aspect": "CD"},
    {"id": "1895563552699924612", "explanation": "It cites Müller, wrongly.", "score": 0.25, "aspect": "CD"},
    {"id": "c", "explanation": ROWS[2]["annotation"], "score": 0.8, "aspect": "CD"},
    {"id": "d", "explanation": "It fits.", "score": 0.5},
]


def compute(metric):
    return metric().compute(predictions=OURS, references=THEIRS)


def test_bleu_is_sacrebleus():
    expected = [sacrebleu.BLEU(lowercase=True, max_ngram_order=n).corpus_score(OURS, [THEIRS]) for n in range(1, 5)]
    assert list(compute(metrics.Bleu).values()) == pytest.approx([found.score for found in expected])


def test_rouge_is_rouge_scores():
    each = [RougeScorer(["rouge1", "rouge2", "rougeL"], True).score(*pair) for pair in zip(THEIRS, OURS, strict=True)]
    assert compute(metrics.Rouge) == pytest.approx({k: 100 * np.mean([s[k].fmeasure for s in each]) for k in each[0]})


@pytest.mark.skipif(not find_wordnet(), reason=HOW_TO_INSTALL)
def test_meteor_is_nltks_with_synonyms():
    ours, theirs = ([text.replace(".", " .").replace(",", " ,").split() for text in texts] for texts in (OURS, THEIRS))
    each = [meteor_score([truth], words, wordnet=find_wordnet()) for words, truth in zip(ours, theirs, strict=True)]
    assert compute(metrics.Meteor)["meteor"] == pytest.approx(100 * np.mean(each))
    same, synonym, other = metrics.Meteor().measure(["a car", "a auto", "a fish"], ["a car"] * 3)
    assert same == synonym > other


def test_sentbert_is_sentence_transformers_pair_by_pair():
    name, revision = pretrained.MINILM.split("@")
    model = SentenceTransformer(name, revision=revision)
    expected = model.similarity_pairwise(model.encode(OURS), model.encode(THEIRS)).mean()
    assert compute(metrics.SentBert)["sentbert"] == pytest.approx(100 * float(expected), abs=1e-3)


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.1, 0.5, 0.77, 1])), max_size=20))
def test_auc_and_brier_are_scikit_learns(pairs):
    is_fake, suspicion = map(np.array, zip((True, 0.5), (False, 0.5), *pairs, strict=True))
    found = scores.verdict_scores(is_fake, suspicion)
    assert found["auc"] == pytest.approx(roc_auc_score(is_fake, suspicion))
    assert found["brier"] == pytest.approx(brier_score_loss(is_fake, suspicion))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=20))
def test_macro_f1_is_scikit_learns(pairs):
    truth, named = np.array(pairs).T
    assert scores.macro_f1(truth, named) == pytest.approx(f1_score(truth, named, average="macro"))


def test_calibration_error_is_the_gap_in_each_bin():
    found = scores.verdict_scores(np.array([True, False, False, False]), np.array([0.9, 0.9, 0.1, 0.1]))
    assert found["ece"] == pytest.approx((0.4 + 0.1) / 2)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr(scores, "RESAMPLES", 40)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ours.jsonl").write_text("\n".join(map(json.dumps, PREDICTIONS)))
    rows = [*ROWS, fake_row("e", description="A dog runs along a beach.")]
    splits = {"train": ["e"], "val": [], "test": [row["video_id"] for row in ROWS]}
    return str(write_fakeve(tmp_path / "data", rows, splits))


def report(capsys, *arguments):
    assert main(["evaluate", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_another_systems_file_is_scored_by_aspect_with_intervals(data, capsys):
    found = report(capsys, data, "--predictions=ours.jsonl", "--against=ours.jsonl")
    assert [found[name] for name in ("rows", "auc", "invented", "aspect_accuracy")] == pytest.approx(
        [4, 2 / 3, 0.25, 2 / 3]
    )
    assert {name: (part["fakes"], part["rouge2"], part["auc"]) for name, part in found["aspects"].items()} == {
        "CD": (2, 100, 1),
        "ST": (1, 0, 0),
    }
    low, high = found["intervals"]["rougeL"]
    assert low < found["rougeL"] < high
    assert found["difference"]["intervals"]["rougeL"] == [0, 0]
    assert "| rouge2 " in evaluate.render(found)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_spreadsheets_file_scores_the_same(data, tmp_path, capsys, encoding):
    lines = ["GPT results", "", "Video ID;Explanation ;SCORE;Aspect"]
    lines += [
        f"{p['id']};{p['explanation']};{p['score']:.2f}".replace(";0.", ";0,") + ";cd." * ("aspect" in p)
        for p in PREDICTIONS
    ]
    (tmp_path / "theirs.csv").write_bytes("\r\n".join([*lines, ";;;"]).encode(encoding))
    assert report(capsys, data, "--predictions=theirs.csv") == report(capsys, data, "--predictions=ours.jsonl")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,explanation\n7,Yes", "no prediction for 3 of 3 rows, such as '007'"),
        ("id,explanation\n007,Yes\n007,No", "line 3 gives the id '007' a second prediction"),
        ("id,explanation\n007,Yes, it is", "line 2 has more cells than the header"),
        ('id,explanation\n007,"Yes\nc,No', "unclosed quote"),
        ("id,explanation,score\n007,Yes,87", "line 2: the score '87' is not a number from 0 to 1"),
        ("name,text\n007,Yes", "no header with the columns id and explanation"),
    ],
)
def test_a_bad_file_gets_the_cause(data, tmp_path, capsys, text, cause):
    (tmp_path / "bad.csv").write_text(text)
    assert main(["evaluate", data, "--predictions=bad.csv"]) == 2
    assert cause in capsys.readouterr().err


def test_a_score_that_is_no_number_is_named_in_json_too(data, tmp_path, capsys):
    (tmp_path / "bad.jsonl").write_text('{"id": "007", "explanation": "Yes", "score": NaN}')
    assert main(["evaluate", data, "--predictions=bad.jsonl"]) == 2
    assert "item 1: the score nan is not a number" in capsys.readouterr().err


def test_without_wordnet_it_says_so_and_gives_no_meteor(data, monkeypatch, capsys):
    for module in (metrics, scores, evaluate):
        monkeypatch.setattr(module, "find_wordnet", lambda: None)
    assert main(["evaluate", data, "--predictions=ours.jsonl", "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["meteor"] is None
    assert "needs WordNet" in err
    with pytest.raises(InputError, match="needs WordNet"):
        compute(metrics.Meteor)


def test_a_models_saved_predictions_score_the_same_and_are_never_overwritten(data, checkpoint, capsys):
    made = report(capsys, data, "--output=model.jsonl", f"--model={checkpoint}")
    assert made == report(capsys, data, "--predictions=model.jsonl")
    assert main(["evaluate", data, "--output=model.jsonl"]) == 2


@pytest.mark.parametrize("picture", ["categories", "aspects", "explanations"])
def test_each_picture_is_drawn(data, picture):
    predictions = ["--predictions=ours.jsonl"] * (picture != "categories")
    assert main(["plot", picture, data, *predictions, "--output=picture.png"]) == 0
    assert len(Image.open("picture.png").getcolors(10**6)) > 10


def test_pictures_hold_the_right_figures_and_keep_text_as_text(tmp_path):
    (axes,) = plots.plot_categories(
        ["A dog and a cat", "A dog", "A flood"], {"pet": ["dog", "cat"], "water": ["flood"]}
    ).axes
    assert [bar.get_width() for bar in axes.patches] == [1, 2]
    before, after = plots.plot_regions(np.eye(4), -np.eye(4), ["dog", "dog", "dog", "cat"]).axes
    assert [len(dots.get_offsets()) for dots in before.collections + after.collections] == [3, 1, 3, 1]
    figure = plots.plot_explanations([ROWS[0] | {"aspect": "CD"}], {"ours": [r"From $5 to \nothing^ $6"]})
    figure.savefig(tmp_path / "a.png")
    assert r"From $5 to \nothing^ $6" in [text.get_text() for text in figure.texts]


@pytest.mark.parametrize("metric", [metrics.Bleu, metrics.Rouge, metrics.SentBert])
def test_the_closest_of_several_references_counts(metric):
    text, other = "The title names the wrong city tonight.", "Nothing here fits at all."
    several = metric().compute(predictions=[text, other], references=[[other, text], [other]])
    assert several == pytest.approx(dict.fromkeys(metric.names, 100), abs=0.01)
