import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoProcessor, TextIteratorStreamer

from modeling_cife import CifeForExplanationGeneration, InputError
from modeling_cife.labels import Reason, Verdict


def encode(processor, cases, explanation=None):
    return processor.collate([processor.encode(case, explanation) for case in cases])


@pytest.mark.parametrize("rank", [0, 4])
def test_saved_and_loaded_twice_gives_the_same_output(make_model, processor, cases, tmp_path, rank):
    loaded = model = make_model(lora_rank=rank)
    for folder in (tmp_path / "first", tmp_path / "second"):
        loaded.save_pretrained(folder)
        processor.save_pretrained(folder)
        loaded = AutoModel.from_pretrained(folder)
    batch = encode(AutoProcessor.from_pretrained(folder), cases, "It does not fit.")
    assert isinstance(loaded, CifeForExplanationGeneration)
    assert torch.equal(loaded(**batch).logits, model(**encode(processor, cases, "It does not fit.")).logits)
    assert torch.equal(loaded.generate(**batch), model.generate(**batch))
    assert loaded.num_parameters(only_trainable=True) == model.num_parameters(only_trainable=True)
    assert any("layernorm" in key for key in load_file(folder / "model.safetensors")) == (rank == 0)


def test_a_checkpoint_that_lacks_weights_is_refused(make_model, tmp_path):
    make_model().save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    del weights["ieam.rationales"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=r"ieam\.rationales"):
        AutoModel.from_pretrained(tmp_path)


def test_a_newer_format_is_refused(make_model, tmp_path):
    make_model().save_pretrained(tmp_path)
    path = tmp_path / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        AutoModel.from_pretrained(tmp_path)


@pytest.mark.parametrize("beams", [1, 3])
def test_a_post_gives_the_same_result_alone_and_in_a_padded_batch(make_model, processor, cases, beams):
    model = make_model()
    together, texts = model.explain(**encode(processor, cases), num_beams=beams)
    for index, case in enumerate(cases):
        alone, text = model.explain(**encode(processor, [case]), num_beams=beams)
        torch.testing.assert_close(alone.memory[0], together.memory[index, : alone.memory.shape[1]], atol=1e-4, rtol=0)
        assert alone.scores[0] == together.scores[index]
        assert processor.decode(text[0], skip_special_tokens=True) == processor.decode(
            texts[index], skip_special_tokens=True
        )


def test_the_reference_explanation_cannot_reach_inference(make_model, processor, cases):
    model, plain = make_model(), encode(processor, cases)
    expected, text = model.explain(**plain)
    for reference in ("The dog is a cat.", "Nothing here is true at all."):
        answers = {"own_rows": torch.tensor([0, 1]), "conditions": torch.tensor([[2, 3], [0, 5]])}
        batch = encode(processor, cases, reference)
        assert all(torch.equal(batch[name], plain[name]) for name in plain)
        output, generated = model.explain(**batch, **answers)
        assert torch.equal(output.memory, expected.memory)
        assert torch.equal(generated, text)
        assert torch.equal(model(**batch).memory, expected.memory)


def test_the_loss_trains_lora_and_the_cife_modules_only(make_model, processor, cases):
    model = make_model().train()
    model(**encode(processor, cases, "It does not fit."), class_labels=torch.tensor([0, 1])).loss.backward()
    trained = {
        name for name, parameter in model.named_parameters() if parameter.grad is not None and parameter.grad.any()
    }
    assert trained == {name for name, parameter in model.named_parameters() if parameter.requires_grad}
    assert {
        "region_projection.weight",
        "ieam.projection.weight",
        "backbone.graph_weight",
        "reader.head.weight",
    } <= trained
    assert all("lora_" in name for name in trained if ".bart." in name)


def test_the_decoder_is_conditioned_on_the_models_own_verdict(make_model, processor, cases):
    model, batch = make_model(), encode(processor, cases, "It fits.")
    own = torch.tensor([[Verdict.CONSISTENT, Reason.NONE], [Verdict.MISLEADING, Reason.CD]])
    assert torch.equal(model(**batch).logits, model(**batch, conditions=own).logits)
    assert not torch.allclose(model(**batch).logits, model(**batch, conditions=own.flip(0)).logits)


@pytest.mark.parametrize("switch", ["use_ivod", "use_ieam", "use_graph"])
def test_each_switch_changes_the_output(make_model, processor, cases, switch):
    batch = encode(processor, cases)
    assert not torch.allclose(make_model()(**batch).memory, make_model(**{switch: False})(**batch).memory)


def test_sampling_and_streaming_work_although_the_default_has_beams(make_model, processor, cases):
    model, batch = make_model(), encode(processor, cases[:1])
    model.generation_config.num_beams = 4
    samples = model.generate(**batch, do_sample=True, top_p=0.9, num_return_sequences=3)
    assert len({tuple(sample) for sample in samples.tolist()}) == 3
    streamer = TextIteratorStreamer(processor.tokenizer, skip_special_tokens=True)
    tokens = model.generate(**batch, streamer=streamer, max_new_tokens=6)
    assert "".join(streamer) == processor.decode(tokens[0], skip_special_tokens=True) != ""
