"""What any model of `transformers` can do, over every base model."""

import pytest
import torch
from conftest import arguments, fake_row, write_fakeve
from peft import LoraConfig, PeftModel, get_peft_model
from torch import distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from transformers import (
    AutoModel,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    Trainer,
    TrainingArguments,
)

from modeling_cife import STARTER, CifePipeline, load_fakeve
from modeling_cife.encoding.padding import as_row
from modeling_cife.training.trainer import CifeTrainer, Validation

ROWS = [
    fake_row("a"),
    fake_row("b", "", title="Bridge stays shut. Buses rerouted"),
    fake_row("c", "fv", description="A dog."),
]
PLAIN = {"use_cpu": True, "max_steps": 2, "learning_rate": 0.01, "per_device_train_batch_size": 3, "disable_tqdm": True}


@pytest.fixture(params=["mrgt", "haav", "amfm", "llava", "qwen2_vl", "smolvlm"])
def backbone(request):
    return request.param


@pytest.fixture
def model(make_model, backbone):
    return make_model(backbone)


@pytest.fixture
def batch(processor, cases):
    return processor.collate([processor.encode(case, "It does not fit.") for case in cases])


@pytest.fixture
def data(tmp_path):
    return load_fakeve(write_fakeve(tmp_path / "data", ROWS))["train"]


@pytest.mark.parametrize("batched", [False, True])
def test_the_plain_trainer_trains_the_decoder_and_the_judge(model, processor, data, tmp_path, batched):
    rows, before = data.map(processor, batched=batched), {k: v.clone() for k, v in model.state_dict().items()}
    collator = DataCollatorForSeq2Seq(processor if batched else processor.tokenizer, model=model)
    trainer = Trainer(model, TrainingArguments(tmp_path / "out", **PLAIN), collator, rows, rows)
    first = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < first
    changed = {key for key, value in model.state_dict().items() if not torch.equal(value, before[key])}
    assert {"judge.finding_head.weight", "ieam.output.weight"} < changed
    saved = AutoModel.from_pretrained(tmp_path / "out" / "checkpoint-2").state_dict()
    assert all(torch.equal(saved[key], model.state_dict()[key]) for key in changed)


def test_the_seq2seq_trainer_generates_to_the_length_asked(model, processor, data, tmp_path):
    rows = data.map(
        lambda row: processor(
            text=row["title"], transcript=row["transcript"], text_target=row["title"], truncation=True
        ),
        remove_columns=data.column_names,
    )
    options = Seq2SeqTrainingArguments(tmp_path, **PLAIN, predict_with_generate=True, generation_max_length=4)
    written = Seq2SeqTrainer(model, options, DataCollatorForSeq2Seq(processor), processing_class=processor).predict(
        rows
    )
    assert (written.predictions != processor.tokenizer.pad_token_id).sum(1).max() == 4


def test_rows_that_were_stored_alone_make_the_same_batch(model, processor, cases, batch):
    rows = [as_row(processor.collate([processor.encode(case, "It does not fit.")])) for case in cases]
    torch.testing.assert_close(model(**processor.pad(rows)).logits, model(**batch).logits, atol=1e-4, rtol=0)


def test_states_and_attentions_come_on_request(model, batch):
    plain, full = model(**batch), model(**batch, output_attentions=True, output_hidden_states=True)
    sides = [""] if model.config.is_vision_language else ["encoder_", "decoder_"]
    assert all(len(full[f"{side}hidden_states"]) > len(full[f"{side}attentions"]) > 0 for side in sides)
    weights = full.attentions if model.config.is_vision_language else full.cross_attentions
    torch.testing.assert_close(weights[0][:, :, -1].sum(-1).mean(), torch.tensor(1.0))
    torch.testing.assert_close(full.logits, plain.logits, atol=1e-4, rtol=0)
    assert torch.equal(model(**batch, return_dict=False)[1], plain.logits)


def test_a_batch_can_be_split_by_rows_and_joined_as_data_parallel_does(make_model, processor, cases):
    model, batch = make_model(), processor.collate([processor.encode(case, "No.") for case in cases])
    batch["token_counts"] = batch["labels"].ge(0).sum().expand(2) / 2
    whole, *parts = (model(**{k: v[rows] for k, v in batch.items()}) for rows in (slice(2), slice(1), slice(1, 2)))
    assert sum(part.loss for part in parts).item() == pytest.approx(whole.loss.item(), rel=1e-4)
    assert all(torch.cat([part[name] for part in parts]).shape == whole[name].shape for name in whole if name != "loss")


@pytest.mark.parametrize("way", ["get_peft_model", "add_adapter"])
def test_a_peft_adapter_goes_on_top_and_comes_back(model, batch, tmp_path, way):
    model.save_pretrained(tmp_path / "base")
    tuned, before = AutoModel.from_pretrained(tmp_path / "base"), model(**batch).logits
    config = LoraConfig(r=2, target_modules=["q_proj", "v_proj"])
    tuned = get_peft_model(tuned, config) if way == "get_peft_model" else tuned.add_adapter(config) or tuned
    torch.testing.assert_close((output := tuned(**batch)).logits, before)
    output.loss.backward()
    torch.optim.SGD(tuned.parameters(), 1.0).step()
    after = tuned(**batch).logits
    assert not torch.allclose(after, before)
    tuned.save_pretrained(tmp_path / "adapter")

    again = PeftModel.from_pretrained(AutoModel.from_pretrained(tmp_path / "base"), tmp_path / "adapter")
    torch.testing.assert_close(again(**batch).logits, after)
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path / "adapter")(**batch).logits, after)
    again.merge_and_unload().save_pretrained(tmp_path / "merged")
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path / "merged")(**batch).logits, after, atol=2e-3, rtol=0)


def test_its_own_lora_is_saved_as_a_peft_adapter_of_the_base_model(model, tmp_path):
    base = model.backbone.base
    model.save_peft_adapter(tmp_path)
    loaded = PeftModel.from_pretrained(type(base).from_pretrained(model.config.base_model), tmp_path)
    ids = {"input_ids": torch.tensor([[10, 11, 12]])}
    if model.config.backbone != "haav":  # whose decoder needs its views
        torch.testing.assert_close(loaded(**ids).logits, base(**ids).logits)
    theirs, ours = ([v for k, v in m.state_dict().items() if "lora_" in k] for m in (loaded, base))
    torch.testing.assert_close(theirs, ours)


@pytest.mark.parametrize("rank", [0, 4])
def test_a_larger_vocabulary_is_kept(make_model, backbone, batch, tmp_path, rank):
    size = (model := make_model(backbone, lora_rank=rank)).get_input_embeddings().num_embeddings + 3
    assert model.resize_token_embeddings(size, mean_resizing=False) is model.get_input_embeddings()
    model.save_pretrained(tmp_path)
    logits = AutoModel.from_pretrained(tmp_path)(**batch).logits
    assert (logits.shape[-1], len(model.generate(**batch))) == (size, 2)
    torch.testing.assert_close(logits, model(**batch).logits)


@pytest.mark.parametrize("bf16", [False, True])
def test_it_trains_and_explains_when_sharded(model, processor, cases, batch, tmp_path, bf16):
    """One process stands in for several. FSDP holds the weights just the same, and only lends them out in `forward`."""
    rows, expected = [processor.encode(case, "No.") for case in cases], model(**batch).loss.item()
    validation = Validation(rows, cases, lambda r: {"n": len(r)})
    policy = MixedPrecisionPolicy(torch.bfloat16 if bf16 else None)
    trainer = CifeTrainer(model, processor, arguments(tmp_path, bf16=bf16), rows, validation)
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        layers = [part for part in model.modules() if type(part).__name__ in model._no_split_modules]
        for part in (*layers, model):
            fully_shard(part, mesh=init_device_mesh("cpu", (1,)), mp_policy=policy)
        with trainer.compute_loss_context_manager():
            loss = model(**batch).loss
        loss.backward()
        assert loss.item() == pytest.approx(expected, rel=0.02 if bf16 else 1e-4)
        assert trainer.evaluate()["eval_n"] == 2
    finally:
        distributed.destroy_process_group()


def test_a_checkpoint_has_its_base_models_tokenizer(model, processor, tmp_path):
    CifePipeline(model=model, processor=processor).save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path)("It fits.") == processor.tokenizer("It fits.")


def test_an_unknown_option_is_refused():
    with pytest.raises(TypeError, match="use_ivdo"):
        AutoModel.from_pretrained(STARTER, use_ivdo=False)


def test_the_processor_cuts_and_pads_to_a_length(make_model, processor):
    for text in ("Launch", "Launch is put off by strong winds. " * 4):
        inputs = processor(
            text=text,
            transcript="It is windy. " * 9,
            truncation=True,
            padding="max_length",
            max_length=400,
            return_tensors="pt",
        )
        assert inputs["input_ids"].shape == inputs["choice_ids"].shape == (1, 400)
        assert len(make_model().generate(**inputs, max_new_tokens=2)) == 1


def test_the_trainer_gathers_the_logits_alone(make_model, batch):
    model = make_model()
    assert model(**batch).keys() - model.config.keys_to_ignore_at_inference == {"loss", "logits"}
