import pytest
import torch
from conftest import asking
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from transformers import AutoModelForSequenceClassification

from modeling_cife import CifeConfig, CifeForExplanationGeneration, InputError, pretrained
from modeling_cife.encoding.claims import CLAIM_TOKENS, encode_claims
from modeling_cife.encoding.posts import TOKEN_INPUTS
from modeling_cife.evidence.case import Case
from modeling_cife.labels import Finding
from modeling_cife.model.choosing import keep_chosen
from modeling_cife.perception.observations import Clip

CLIP = Clip.from_text("The flood closed 12 roads. Nobody was hurt. It rains on.", "A river runs over a road.")


@pytest.mark.parametrize("sentences", [1, 12, 60])
def test_a_reset_judge_is_the_published_entailment_model(make_model, processor, tiny_judge, sentences):
    judge, clip = make_model().judge, Clip.from_text(" ".join(f"Road {n} is shut today." for n in range(sentences)))
    encoded = encode_claims(asking("Roads reopen", clip), processor.judge_tokenizer)
    inputs = [encoded[name] for name in CLAIM_TOKENS]
    published = pretrained.load_model(AutoModelForSequenceClassification, tiny_judge, "cpu")(*inputs[:2]).logits.float()
    chosen = [Finding.SUPPORTED, Finding.NOT_FOUND, Finding.CONTRADICTED]
    assert not torch.allclose(judge(*inputs).findings[:, chosen], published, atol=0.02)
    judge.reset()
    torch.testing.assert_close(judge(*inputs).findings[:, chosen], published, atol=0.02, rtol=0)


def test_a_model_that_is_not_for_entailment_is_refused(tiny_bart):
    with pytest.raises(InputError, match="is not a DeBERTa"):
        CifeForExplanationGeneration.from_base(CifeConfig(base_model=tiny_bart, judge_model=tiny_bart))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 3), st.sampled_from(["left", "right"]))
def test_the_decoder_reads_a_chosen_passage_as_it_read_one_in_training(processor, place, side):
    title = "Flood shuts roads"
    trained = processor.encode(Case(title, CLIP, [CLIP.observations[place]]))
    batch = processor.collate([processor.encode(asking(title, CLIP))])
    kept = keep_chosen(batch, torch.tensor([0]), torch.tensor([place]), 1, side)
    for name in ("input_ids", "segment_ids", "token_categories"):
        assert kept[name][0].tolist() == trained[name].tolist()
    assert kept.keys() == set(TOKEN_INPUTS)


def test_the_chosen_claim_of_a_long_post_is_the_one_quoted(processor):
    batch = processor.collate([processor.encode(asking("Rain falls. Roads reopen. Share it", CLIP))])
    kept = keep_chosen(batch, torch.tensor([1]), torch.tensor([0]), 1, "right")["input_ids"][0]
    assert processor.decode(kept).startswith('<s>Title: "Roads reopen" Rain falls Share it')


def test_special_tokens_in_a_post_stay_text(processor):
    ids = encode_claims(asking("A [SEP] b [CLS]", Clip.from_text("[SEP] [PAD]")), processor.judge_tokenizer)[
        "claim_ids"
    ]
    assert sum(token in processor.judge_tokenizer.all_special_ids for token in ids[0].tolist()) == 3
