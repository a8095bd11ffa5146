"""What the decoder is given to read, and that it is what it was given in training."""

import pytest
import torch
from conftest import asking
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from modeling_cife.core.labels import Finding, Part, Point
from modeling_cife.encoding.claims import CLAIM_TOKENS, encode_claims
from modeling_cife.evidence.case import Brief, Case
from modeling_cife.model.briefing import Choice, choose
from modeling_cife.model.choosing import keep_chosen
from modeling_cife.model.judge import JudgeOutput
from modeling_cife.model.reading import Bench, keep_words, read_posts, replace_words
from modeling_cife.model.verdict import Scales
from modeling_cife.perception.observations import Clip

CLIP = Clip.from_text("The flood closed 12 roads. Nobody was hurt. It rains on.", "A river runs over a road.")
TITLE = "Flood shuts 40 roads, and the mayor resigns in tears"


def kept(processor, title, choice, is_brief, side="right"):
    batch = processor.collate([processor.encode(asking(title, CLIP))])
    return keep_chosen(batch, [choice], torch.tensor([is_brief]), 1, side)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 3), st.sampled_from(["left", "right"]), st.sampled_from([None, *Point]), st.booleans())
def test_the_decoder_reads_what_it_read_in_training(processor, place, side, point, is_corrected):
    runs = {Part.WRONG: (0, range(2, 3)), Part.UNCONFIRMED: (0, range(4, 10))}
    parts = {Part.WRONG: "40", Part.UNCONFIRMED: "and the mayor resigns in tears"}
    parts |= {Part.INSTEAD: "12", Part.REST: "matches"} if is_corrected else {}
    instead = tuple(processor.tokenizer(" 12", add_special_tokens=False).input_ids) * is_corrected
    brief = None if point is None else Brief(point, parts)
    trained = processor.encode(Case(TITLE, CLIP, [CLIP.observations[place]], brief=brief, annotated=not brief))
    chosen = kept(processor, TITLE, Choice(point, 0, place, runs, "", instead, is_corrected), bool(brief), side)
    for name in ("input_ids", "segment_ids", "token_categories"):
        assert chosen[name][0].tolist() == trained[name].tolist()


def test_the_chosen_claim_of_a_long_post_is_the_one_quoted(processor):
    ids = kept(processor, "Rain falls. Roads reopen. Share it", Choice(Point.FITS, 1, 0), False)["input_ids"][0]
    assert processor.decode(ids).startswith('<s>Title: "Roads reopen" Rain falls Share it')


def test_a_claim_is_read_again_with_words_cut_or_replaced(processor):
    def tokens(title):
        return encode_claims(asking(title, CLIP), processor.judge_tokenizer(), 0)

    cut = keep_words({name: value[None] for name, value in tokens(TITLE).items()}, torch.arange(10)[None, None] < 4)
    assert cut[0][cut[1] > 0].tolist() == tokens("Flood shuts 40 roads,")["claim_ids"][0].tolist()
    right = processor.judge_tokenizer()("twelve main", add_special_tokens=False).input_ids
    replaced = replace_words([tokens(TITLE)[name][0] for name in CLAIM_TOKENS], range(2, 3), right)
    assert torch.equal(replaced[0], tokens(TITLE.replace("40", "twelve main"))["claim_ids"][0])


@pytest.mark.parametrize(
    ("findings", "marked", "point", "runs"),
    [
        (["CONTRADICTED", "NOT_FOUND"], [[2], [6, 7, 9]], "CONTRADICTED", {"WRONG": (2, 3), "UNCONFIRMED": (4, 10)}),
        (["NOT_FOUND", "SUPPORTED"], [[8, 9], []], "MISSING", {"HOLDS": (0, 4), "UNCONFIRMED": (8, 10)}),
        (["OPEN", "OPEN"], [[6], []], "FITS", {"UNCONFIRMED": (6, 7)}),
        (["SUPPORTED", "OPEN"], [[6], []], "FITS", {}),
    ],
)
def test_the_brief_names_what_is_wrong_what_holds_and_what_is_unconfirmed(
    make_model, processor, findings, marked, point, runs
):
    """The judge's first reading is of the sentence, and its second of the clauses that have no marked word."""
    post, readings = processor.collate([processor.encode(asking(TITLE, CLIP))]), zip(findings, marked, strict=True)

    class Judge:
        def read(self, *_):
            finding, words = next(readings)
            shares = (8 * torch.eye(len(Finding))[Finding[finding]]).softmax(-1)
            marks, instead = torch.eye(10)[words].sum(0), torch.zeros(post["claim_ids"].shape)
            return JudgeOutput(None, shares[None, None], marks[None, None], torch.eye(4)[None, 1:2], instead)

    choice = choose(
        read_posts(lambda _: Bench(make_model().config, Judge(), Scales()), post, torch.zeros(1, 0)), post, 0
    )
    assert (choice.point, choice.passage) == (Point[point], 1)
    assert choice.runs == {Part[part]: (0, range(*span)) for part, span in runs.items()}
