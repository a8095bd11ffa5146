"""What is particular to LLaVA, Qwen2-VL and SmolVLM. They are in the common battery too."""

import json
import re
from dataclasses import replace
from shutil import copytree

import pytest
import tiny_vlms
import torch
from conftest import ROOT, SAMPLE, arguments, fake_row, write_fakeve
from PIL import Image, ImageOps
from transformers import AutoModel, AutoModelForImageTextToText, AutoProcessor, pipeline

from cife_cli import main
from modeling_cife import TASK, CifeConfig, CifeForExplanationGeneration, CifePipeline, InputError
from modeling_cife.app.evaluate import load_untuned
from modeling_cife.core.labels import Segment
from modeling_cife.encoding.prompts import QUESTION
from modeling_cife.model.grounding import token_bytes
from modeling_cife.perception.observations import Picture
from modeling_cife.training.arguments import RecipeArguments
from modeling_cife.training.assembly import read_recipe
from modeling_cife.training.recipe import train

OFF = {"use_ivod": False, "use_ieam": False, "use_verdict": False, "frame_encoder": ""}


@pytest.fixture(params=tiny_vlms.FAMILIES)
def backbone(request):
    return request.param


def encode(processor, cases, explanation=None):
    return processor.collate([processor.encode(case, explanation) for case in cases])


def test_with_the_modules_off_it_is_the_stock_model_on_its_own_prompt(make_model, backbone, processor, cases):
    model, processor.num_objects = make_model(backbone, **OFF), 0
    for name, parameter in model.named_parameters():
        parameter.data *= "lora_own.up" not in name
    case = replace(
        cases[0], clip=replace(cases[0].clip, frames=[]), evidence=cases[0].clip.footage, questions=[], annotated=True
    )
    batch, stock = (
        encode(processor, [case], "It fits."),
        AutoModelForImageTextToText.from_pretrained(processor.base_model),
    )
    post = 'Title: "Dog crosses river"\nThe footage: "A dog swims in a river"'
    images = [picture.image for picture in case.clip.pictures]
    if backbone == "llava":  # its own processor would crop them
        grey = tuple(
            round(255 * mean) for mean in AutoProcessor.from_pretrained(processor.base_model).image_processor.image_mean
        )
        images = [ImageOps.pad(image, (max(image.size),) * 2, color=grey) for image in images]
    content = [
        *({"type": "image", "image": image} for image in images),
        {"type": "text", "text": post + QUESTION},
    ]
    inputs = AutoProcessor.from_pretrained(processor.base_model).apply_chat_template(
        [{"role": "user", "content": content}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    )
    assert torch.equal(batch["input_ids"], inputs["input_ids"])
    expected = stock.generate(
        **inputs, max_new_tokens=6, min_new_tokens=6, output_logits=True, return_dict_in_generate=True
    )
    reply = expected.sequences[:, -6:]
    torch.testing.assert_close(
        model(**batch | {"labels": reply}).logits, torch.stack(expected.logits, 1), atol=1e-4, rtol=0
    )
    assert torch.equal(
        model.generate(**batch, max_new_tokens=6, min_new_tokens=6, grounded=False, suppress_tokens=[]), reply
    )


def test_prompts_are_padded_on_the_left_and_the_frames_are_seen(make_model, backbone, processor, cases):
    model, batch = make_model(backbone), encode(processor, cases, "It fits.")
    assert batch["attention_mask"][:, -1].all()
    assert not batch["attention_mask"][:, 0].all()
    before, after = model(**batch).logits, model(**batch | {"pixel_values": -batch["pixel_values"]}).logits
    assert not torch.allclose(before[0], after[0])
    assert torch.equal(before[1], after[1])


def test_lora_spares_the_vision_tower(make_model, backbone):
    adapted = [name for name, _ in make_model(backbone).backbone.named_parameters() if "lora_own.down" in name]
    assert len(adapted) == 4 * 7
    assert all(re.search(r"\.(language|text)_model\.", name) for name in adapted)


def test_markup_in_a_title_stays_text(make_model, backbone, processor, cases):
    title = "<image> <|image_pad|> </s> <|im_end|> <end_of_utterance> {{ 1 }} <<post>> é"
    batch = encode(processor, [replace(cases[0], questions=[], title=title)])
    ids = batch["input_ids"][batch["segment_ids"] == Segment.TITLE].tolist()
    pieces = token_bytes(processor.base_model, len(processor.tokenizer))
    assert b"".join(pieces[index] for index in ids).decode() == title
    assert len(make_model(backbone).generate(**batch)) == 1


def test_an_unsupported_backbone_is_named_with_its_model(tiny_bart, tiny_vlm):
    with pytest.raises(InputError, match=rf"{tiny_bart} is a bart model.*vision_language takes llava"):
        CifeForExplanationGeneration.from_base(CifeConfig(backbone="vision_language", base_model=tiny_bart))
    with pytest.raises(InputError, match=r"is a llava model.*mrgt takes bart"):
        CifeForExplanationGeneration.from_base(CifeConfig(base_model=tiny_vlm("llava")))


def test_an_adapter_takes_a_copy_of_its_base_and_no_other(make_model, tiny_vlm, tmp_path):
    make_model("llava").save_pretrained(adapter := tmp_path / "adapter")
    copy = str(copytree(tiny_vlm("llava"), tmp_path / "copy"))
    assert AutoModel.from_pretrained(adapter, base_model=copy, dtype="bfloat16").config.base_model == copy
    twin = tiny_vlms.save("llava", tmp_path / "twin", seed=1)
    for wrong in (twin, tiny_vlm("qwen2_vl")):
        with pytest.raises(InputError, match=f"trained on {tiny_vlm('llava')}, and {wrong} is a different model"):
            AutoModel.from_pretrained(adapter, base_model=wrong)
    with pytest.raises(InputError, match=f"trained on {tiny_vlm('llava')}, and {twin} is"):
        make_model("llava", base_model=twin).load_adapter(adapter, "other")


@pytest.mark.parametrize("place", ["cpu", "disk"])
def test_a_device_map_reaches_the_base_model(make_model, backbone, processor, cases, tmp_path, place):
    (model := make_model(backbone)).save_pretrained(tmp_path)
    parts = {f"model.{name}": "cpu" for name, _ in model.backbone.base.model.named_children()}
    parts[next(name for name in parts if "vis" in name)] = place
    spread = AutoModel.from_pretrained(tmp_path, device_map=parts | {"lm_head": "cpu"}, offload_folder=tmp_path / "off")
    assert any(parameter.is_meta for parameter in spread.parameters()) == (place == "disk")
    batch = encode(processor, cases, "It fits.")
    torch.testing.assert_close(spread(**batch).logits, model(**batch).logits)
    assert torch.equal(spread.generate(**batch), model.generate(**batch))


def test_it_loads_and_trains_in_4_bits(make_model, backbone, processor, cases, tmp_path):
    bitsandbytes = pytest.importorskip("bitsandbytes", reason="needs the 4bit extra")
    from modeling_cife.model.checkpoints import loading_options

    (model := make_model(backbone)).save_pretrained(tmp_path)
    small, batch = (
        AutoModel.from_pretrained(tmp_path, **loading_options(True, None, "cpu")),
        encode(processor, cases, "No."),
    )
    assert any(isinstance(module, bitsandbytes.nn.Linear4bit) for module in small.modules())
    (loss := small.train()(**batch).loss).backward()
    assert loss.item() == pytest.approx(model(**batch).loss.item(), rel=0.15)
    assert all(parameter.grad.any() for name, parameter in small.named_parameters() if "lora_" in name)
    small.eval().save_pretrained(tmp_path / "again")
    assert torch.equal(AutoModel.from_pretrained(tmp_path / "again").generate(**batch), model.generate(**batch))


def test_the_untuned_model_takes_a_clip_with_objects(tiny_vlm, cases):
    explain = load_untuned(tiny_vlm("llava"))
    dog = torch.eye(len(labels := explain.model.config.object_labels))[labels.index("dog")]
    clip = replace(cases[0].clip, frames=[], regions=[replace(cases[0].clip.regions[0], probabilities=dog)])
    (result,) = explain.explain_cases([explain.processor.examine("A dog", clip)], max_new_tokens=2)
    assert (result["verdict"], result["objects"][0]["label"]) == ("unsure", "dog")


@pytest.fixture
def trained_by_recipe(backbone, tiny_vlm, tmp_path):
    family = "qwen2-vl" if backbone.startswith("qwen") else backbone
    recipe = copytree(ROOT / "hub_configs" / f"cife-{family}", tmp_path / "recipe")
    assert read_recipe(str(recipe))[1].vision_language
    rows = [fake_row("a"), fake_row("b", ""), fake_row("c", "fv")]
    data = write_fakeve(tmp_path / "data", rows, {"train": ["a", "b"], "val": [], "test": ["c"]})
    overrides = f"base_model={tiny_vlm(backbone)}"
    train(
        RecipeArguments(str(recipe), str(data), overrides, judge_epochs=0),
        arguments(tmp_path, activation_checkpointing=True),
    )
    return str(tmp_path / "out")


def test_the_training_script_and_the_pipeline_work_by_config_alone(trained_by_recipe):
    explain = pipeline(TASK, model=trained_by_recipe)
    post = {"title": "Launch postponed", "video": SAMPLE, "description": "A rocket."}
    assert explain.preprocess([post])["inputs"]["pixel_values"].any()
    result = explain(post, max_new_tokens=4)
    assert (result["verdict"], result["evidence"][0]["source"]) == ("consistent", "speech")


@pytest.mark.parametrize("backbone", ["llava"])
def test_a_checkpoints_base_model_is_evaluated_untuned(trained_by_recipe, tmp_path, capsys):
    capsys.readouterr()
    assert main(["evaluate", str(tmp_path / "data"), "--model", trained_by_recipe, "--untuned", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["fakes_caught"] == 0


def test_the_sides_of_a_wide_frame_are_seen(backbone, processor, cases):
    def pixels(edge):
        (image := Image.new("RGB", (160, 90), "gray")).paste(edge, (0, 0, 20, 90))
        clip = replace(cases[0].clip, pictures=[Picture.of(0, image, image.size)])
        return encode(processor, [replace(cases[0], clip=clip)])["pixel_values"]

    assert (pixels("black") - pixels("white")).abs().max() > 1


def test_a_model_that_is_spread_over_devices_trains_and_is_evaluated(folders, tiny_vlm, tmp_path):
    given = folders([fake_row("a"), fake_row("b", ""), fake_row("c")], {"train": "ab", "val": "c", "test": ""})
    overrides = f"backbone=vision_language,base_model={tiny_vlm('llava')}"
    places = {
        "model.vision_tower": "cpu",
        "model.multi_modal_projector": "cpu",
        "model.language_model": "cpu",
        "lm_head": "cpu",
    }
    options = arguments(tmp_path, eval_strategy="steps", eval_steps=1, generation_max_length=3)
    model = train(RecipeArguments(**given, config_overrides=overrides, device_map=places), options)
    assert model.reader.word_weight.any()
    model.hf_device_map = places  # which the library notes only for several devices
    assert (
        CifePipeline(model=model, processor=AutoProcessor.from_pretrained(tmp_path / "out"), device="cpu").model
        is model
    )
