"""One battery over every base model."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoProcessor, TextIteratorStreamer

from modeling_cife import CifeForExplanationGeneration, InputError
from modeling_cife.core.labels import Finding, Reason, Verdict


@pytest.fixture(params=["mrgt", "haav", "amfm", "llava", "qwen2_vl", "smolvlm"])
def backbone(request):
    return request.param


def encode(processor, cases, explanation=None):
    return processor.collate([processor.encode(case, explanation) for case in cases])


@pytest.mark.parametrize("rank", [0, 4])
def test_saved_and_loaded_twice_gives_the_same_output(make_model, backbone, processor, cases, tmp_path, rank):
    loaded = model = make_model(backbone=backbone, lora_rank=rank)
    for folder in (tmp_path / "first", tmp_path / "second"):
        loaded.save_pretrained(folder)
        processor.save_pretrained(folder)
        loaded = AutoModel.from_pretrained(folder)
    batch = encode(AutoProcessor.from_pretrained(folder), cases, "It does not fit.")
    assert isinstance(loaded, CifeForExplanationGeneration)
    torch.testing.assert_close(loaded(**batch).logits, model(**encode(processor, cases, "It does not fit.")).logits)
    assert torch.equal(loaded.generate(**batch), model.generate(**batch))
    assert loaded.num_parameters(only_trainable=True) == model.num_parameters(only_trainable=True)
    assert any("norm" in key for key in load_file(folder / "model.safetensors")) == (rank == 0)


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
def test_a_post_gives_the_same_result_alone_and_in_a_padded_batch(make_model, backbone, processor, cases, beams):
    model = make_model(backbone=backbone)
    together, texts = model.explain(**encode(processor, cases), num_beams=beams)
    for index, case in enumerate(cases):
        alone, text = model.explain(**encode(processor, [case]), num_beams=beams)
        logits = model(**encode(processor, [case], "It fits.")).logits[0]
        torch.testing.assert_close(
            logits, model(**encode(processor, cases, "It fits.")).logits[index], atol=1e-4, rtol=0
        )
        assert alone.scores[0] == together.scores[index]
        assert processor.decode(text[0], skip_special_tokens=True) == processor.decode(
            texts[index], skip_special_tokens=True
        )


def test_the_reference_explanation_cannot_reach_inference(make_model, backbone, processor, cases):
    model, plain = make_model(backbone=backbone, output_hidden_states=True), encode(processor, cases)
    expected, text = model.explain(**plain, output_hidden_states=True)
    for reference in ("The dog is a cat.", "Nothing here is true at all."):
        answers = {"own_rows": torch.tensor([0, 1]), "conditions": torch.tensor([[2, 3], [0, 5]])}
        batch = encode(processor, cases, reference)
        assert all(torch.equal(batch[name], plain[name]) for name in plain)
        output, generated = model.explain(**batch, **answers, output_hidden_states=True)
        assert torch.equal(output.memory, expected.memory)
        assert torch.equal(generated, text)
        torch.testing.assert_close(model(**batch).memory, expected.memory, atol=1e-4, rtol=0)


def test_the_loss_trains_lora_and_the_cife_modules_only(make_model, backbone, processor, cases):
    model = make_model(backbone=backbone, view_dropout=0.0).train()
    model(**encode(processor, cases, "It does not fit."), classes=torch.tensor([0, 1])).loss.backward()
    trained = {
        name for name, parameter in model.named_parameters() if parameter.grad is not None and parameter.grad.any()
    }
    trainable = {name for name, parameter in model.named_parameters() if parameter.requires_grad}
    idle = {name.split(".")[0] for name in trainable - trained}
    assert idle == {"judge", "multilingual_judge"}  # such as its head for words
    assert {
        "region_projection.weight",
        "ieam.projection.weight",
        "frame_projection.weight",
        "reader.head.weight",
        "judge.finding_head.weight",
    } <= trained
    assert all("lora_" in name for name in trained if name.startswith(("backbone.bart.", "backbone.model.")))


def test_the_decoder_is_conditioned_on_the_models_own_verdict(make_model, backbone, processor, cases):
    model, batch = make_model(backbone=backbone), encode(processor, cases, "It fits.")
    accused, unsure = torch.tensor([[[Verdict.MISLEADING, Reason.CD]] * 2, [[Verdict.UNSURE, Reason.NONE]] * 2])
    model.judge.finding_head.bias.data[Finding.CONTRADICTED] = 20
    assert torch.equal(model(**batch).logits, model(**batch, conditions=accused).logits)
    assert not torch.allclose(model(**batch).logits, model(**batch, conditions=unsure).logits)
    model.judge.finding_head.bias.data[Finding.NOT_FOUND] = 40
    assert torch.equal(model(**batch).logits, model(**batch, conditions=unsure).logits)


def test_each_switch_changes_the_output(make_model, backbone, processor, cases):
    batch, on = encode(processor, cases), make_model(backbone)
    for change in ({"use_ivod": False}, {"use_ieam": False}, {"use_verdict": False}, {"ieam_reading": "prototypes"}):
        off = make_model(backbone, **change)
        off.load_state_dict(on.state_dict(), strict=False)  # or they would differ by their random weights alone
        memories = (model(**batch, output_hidden_states=True).memory.mean(1) for model in (on, off))
        assert not torch.allclose(*memories), change


@pytest.mark.parametrize("visual", ["region_features", "frame_features"])
def test_the_pictures_change_the_output_of_their_own_post_alone(make_model, backbone, processor, cases, visual):
    model, batch = make_model(backbone=backbone), encode(processor, cases, "It fits.")
    before, after = model(**batch).logits, model(**batch | {visual: -batch[visual]}).logits
    assert not torch.allclose(before[0], after[0])
    assert torch.equal(before[1], after[1])


def test_cached_and_uncached_decoding_agree(make_model, backbone, processor, cases):
    model, batch = make_model(backbone=backbone), encode(processor, cases)
    options = {"output_logits": True, "return_dict_in_generate": True, "grounded": False}
    cached, uncached = (model.generate(**batch, **options, use_cache=flag).logits for flag in (True, False))
    torch.testing.assert_close(cached, uncached, atol=1e-3, rtol=0)


def test_gradient_checkpointing_changes_no_gradient(make_model, backbone, processor, cases):
    gradients, calls = [], []
    for checkpointing in (False, True):
        model = make_model(backbone=backbone).train()
        first = model.backbone.base.get_decoder().layers[0].self_attn
        first.register_forward_pre_hook(lambda *_, flag=checkpointing: calls.append(flag))
        if checkpointing:
            model.activation_checkpointing_enable()
        model(**encode(processor, cases, "It does not fit.")).loss.backward()
        gradients.append({name: value.grad for name, value in model.named_parameters() if value.grad is not None})
    assert calls == [False, True, True]  # the layer runs again for the backward pass
    torch.testing.assert_close(*gradients)


def test_it_runs_in_half_precision(make_model, backbone, processor, cases, tmp_path):
    (model := make_model(backbone=backbone)).save_pretrained(tmp_path)
    half, batch = AutoModel.from_pretrained(tmp_path, dtype=torch.bfloat16), encode(processor, cases, "It fits.")
    assert half(**batch).loss.item() == pytest.approx(model(**batch).loss.item(), rel=0.02)
    assert len(half.generate(**batch)) == 2


def test_it_learns_two_posts_by_heart(make_model, backbone, processor, cases):
    model, texts = make_model(backbone, lora_rank=0, use_verdict=False), ["Yes", "No"]
    batch = processor.collate([processor.encode(case, text) for case, text in zip(cases, texts, strict=True)])
    optimizer = torch.optim.Adam(model.parameters(), 0.01, betas=(0.9, 0.9), fused=True)
    for _ in range(200):
        if (loss := model(**batch).loss) < 0.05:
            break
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    assert loss < 0.05
    written = processor.batch_decode(model.generate(**batch, max_new_tokens=16), skip_special_tokens=True)
    assert [text.strip() for text in written] == texts


def test_sampling_and_streaming_work_although_the_default_has_beams(make_model, backbone, processor, cases):
    model, batch = make_model(backbone=backbone), encode(processor, cases[:1])
    model.generation_config.num_beams = 4
    samples = model.generate(**batch, do_sample=True, top_p=0.9, num_return_sequences=3)
    assert len({tuple(sample) for sample in samples.tolist()}) == 3
    streamer = TextIteratorStreamer(processor.tokenizer, skip_special_tokens=True)
    tokens = model.generate(**batch, streamer=streamer, max_new_tokens=6)
    assert "".join(streamer) == processor.decode(tokens[0], skip_special_tokens=True) != ""


def test_merging_lora_leaves_the_output_the_same(make_model, backbone, processor, cases, tmp_path):
    model, batch = make_model(backbone=backbone), encode(processor, cases, "It fits.")
    logits, text = model(**batch).logits, model.generate(**batch)
    model.merge_and_unload().save_pretrained(tmp_path)
    for merged in (model, AutoModel.from_pretrained(tmp_path)):
        assert not any("lora" in name for name in merged.backbone.state_dict())
        torch.testing.assert_close(merged(**batch).logits, logits, atol=1e-3, rtol=0)
        assert torch.equal(merged.generate(**batch), text)


def test_two_adapters_swap_on_one_loaded_base(make_model, backbone, processor, cases, tmp_path):
    batch, expected = encode(processor, cases, "It fits."), {}
    for name, options in {"default": {}, "other": {"lora_rank": 2, "use_ieam": False}}.items():
        (trained := make_model(backbone=backbone, **options)).save_pretrained(tmp_path / name)
        expected[name] = trained(**batch).logits
    model = AutoModel.from_pretrained(tmp_path / "default")
    words = model.backbone.base.get_input_embeddings().weight
    model.load_adapter(tmp_path / "other", "other")
    for name in ("other", "default", "other"):
        model.set_adapter(name)
        torch.testing.assert_close(model(**batch).logits, expected[name])
        assert model.backbone.base.get_input_embeddings().weight is words
    assert not torch.allclose(*expected.values())
