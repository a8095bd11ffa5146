import gc
import json
import os
import re
import runpy
import sys
from contextlib import contextmanager
from functools import cache
from http.server import ThreadingHTTPServer
from pathlib import Path
from string import printable
from threading import Thread
from unittest.mock import patch

import av
import numpy as np
import pytest
import tiny_vlms
import torch
from hypothesis import settings
from PIL import Image
from transformers import (
    BartConfig,
    BartForConditionalGeneration,
    DebertaV2Config,
    DebertaV2ForSequenceClassification,
    DebertaV2Tokenizer,
    TimmWrapperConfig,
    pipeline,
)

from modeling_cife import TASK, CifeConfig, CifeForExplanationGeneration, CifePipeline, CifeProcessor
from modeling_cife.core.labels import Finding
from modeling_cife.evidence.case import Case, Question
from modeling_cife.evidence.claims import find_claims
from modeling_cife.evidence.findings import Answer, Outcome
from modeling_cife.perception import store
from modeling_cife.perception.observations import Clip, FrameFeature, Picture, Region
from modeling_cife.runtime import pretrained
from modeling_cife.training.arguments import CifeTrainingArguments

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "examples" / "sample.mp4"
PICTURE_SIZES = [(64, 32), (32, 48)]

if workers := int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 0)):  # threads that outnumber the cores are far slower
    torch.set_num_threads(threads := max(1, os.cpu_count() // workers))
    os.environ["OMP_NUM_THREADS"] = str(threads)

gc.set_threshold(100_000)  # as in `cife_cli.run`

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Tests that start processes go first: one worker has them all, and none is left for the end."""
    items.sort(key=lambda item: not item.get_closest_marker("processes"))


def pytest_collection_finish():
    gc.freeze()  # every Trainer collects garbage, and would go through all that is imported


def pytest_runtest_logfinish():
    gc.collect()
    gc.freeze()  # and through the models that earlier tests loaded


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache of recent videos. All their processes share one."""
    with pytest.MonkeyPatch.context() as patcher:
        folder = (tmp_path_factory.getbasetemp().parent if workers else tmp_path_factory.getbasetemp()) / "assets"
        patcher.setenv("HF_ASSETS_CACHE", str(folder))
        patcher.setattr(store, "RECENT_FOLDER", str(folder / "modeling_cife" / "recent"))
        patcher.setattr(CifeProcessor, "cache", store.RECENT_FOLDER)
        yield


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("CIFE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared/data, or in the folder that CIFE_DATA names")
    return folder


@pytest.fixture(params=["mrgt", "haav", "amfm"])
def backbone(request):
    return request.param


@pytest.fixture(scope="session")
def tiny_vlm(tmp_path_factory):
    return cache(lambda family: tiny_vlms.save(family, tmp_path_factory.mktemp(family)))


@pytest.fixture(scope="session")
def starter():
    return pipeline(TASK)


@pytest.fixture(scope="session")
def tiny_bart(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bart")
    sizes = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in [("layers", 1), ("attention_heads", 2), ("ffn_dim", 32)]
    }
    torch.manual_seed(0)
    BartForConditionalGeneration(BartConfig(d_model=16, init_std=0.2, dropout=0.0, **sizes)).save_pretrained(folder)
    pretrained.load_preprocessor(pretrained.BART).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_judge(tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("judge"), pretrained.fetch(DebertaV2Config, pretrained.DEBERTA)
    pieces = json.loads(pretrained.load_preprocessor(pretrained.DEBERTA).backend_tokenizer.to_str())["model"]["vocab"]
    common = [tuple(piece) for place, piece in enumerate(pieces) if place < 8000 or piece[0] in set(printable)]
    (tokenizer := DebertaV2Tokenizer(common)).save_pretrained(folder)
    sizes = dict.fromkeys(("hidden_size", "pooler_hidden_size", "intermediate_size"), 16)
    config.update(sizes | {"num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.2})
    config.vocab_size = len(tokenizer)
    torch.manual_seed(0)
    DebertaV2ForSequenceClassification(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_timm(tmp_path_factory):
    """Only the width of its features is read."""
    folder = tmp_path_factory.mktemp("timm")
    TimmWrapperConfig(num_features=6).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def folders(tmp_path, tiny_bart, tiny_judge):
    def make(rows, splits=None, **config):
        """The training script's first arguments."""
        CifeConfig(base_model=tiny_bart, judge_model=tiny_judge, **config).save_pretrained(tmp_path / "config")
        data = write_fakeve(tmp_path / "data", rows, splits)
        return {"config": str(tmp_path / "config"), "data": str(data), "cache": str(tmp_path / "cache")}

    return make


@pytest.fixture
def processor(request, tiny_bart, tiny_judge, tiny_vlm):
    """The one that goes with the test's `backbone`, if it has one."""
    family = request.getfixturevalue("backbone") if "backbone" in request.fixturenames else None
    is_vlm, categories = family in tiny_vlms.FAMILIES, {"animal": ["dog", "cat"], "water": ["river", "flood"]}
    base_model = tiny_vlm(family) if is_vlm else tiny_bart
    return CifeProcessor(base_model, categories=categories, judge_model=tiny_judge, vision_language=is_vlm)


@pytest.fixture
def make_model(tiny_bart, tiny_judge, tiny_timm, tiny_vlm):
    def make(backbone="mrgt", **options):
        """A tiny model in which nothing is still at its neutral starting value."""
        torch.manual_seed(0)
        sizes = {"region_size": 8, "object_labels": ["dog", "boat", "cat"], "num_categories": 2, "num_rationales": 4}
        sizes["multilingual"] = {"judge_layers": 1}
        base = {"backbone": backbone, "base_model": tiny_bart, "frame_encoder": tiny_timm, "judge_model": tiny_judge}
        if backbone in tiny_vlms.FAMILIES:
            base |= {"backbone": "vision_language", "base_model": tiny_vlm(backbone)}
        model = CifeForExplanationGeneration.from_base(CifeConfig(**base | sizes | options))
        for name, parameter in model.named_parameters():
            is_used = parameter.requires_grad or name.startswith(("ivod.up.weight", "judge."))
            if is_used and not parameter.any() and not name.startswith("multilingual"):
                torch.nn.init.normal_(parameter, std=0.1)
        model.ivod.class_categories.copy_(torch.tensor([0, 1, 0]))
        model.ivod.add_regions(torch.randn(4, 8), torch.tensor([0, 1, 0, 1]))
        model.category_tokens[:, 0] = torch.tensor([100, 200])
        model.ieam.rationales.normal_()
        model.ieam.aspects.copy_(torch.tensor([0, 0, 1, 2]))
        setattr(model.generation_config, "max_new_tokens" if model.config.is_vision_language else "max_length", 10)
        return model.eval()

    return make


@pytest.fixture
def checkpoint(make_model, processor, tmp_path):
    """The folder of a tiny model whose judge has been trained."""
    CifePipeline(model=make_model(), processor=processor).save_pretrained(tmp_path / "checkpoint")
    return tmp_path / "checkpoint"


@pytest.fixture
def cases():
    region = Region(torch.arange(8.0), torch.tensor([0.2, 0.7, 0.1]), 0.9, (0, 0, 5, 5))
    frames = [FrameFeature(time, torch.arange(6.0).roll(time)) for time in range(3)]
    pictures = [Picture.of(0, Image.linear_gradient("L").convert("RGB").resize(size), size) for size in PICTURE_SIZES]
    footage = Clip.from_text(description="A dog swims in a river.").footage
    seen = Clip(footage=footage, regions=[region], frames=frames, pictures=pictures)
    heard = Clip.from_text("The flood closed 12 roads. Nobody was hurt, the mayor said on Friday.")
    return [asking("Dog crosses river", seen), asking("Flood closes 40 roads in the north. Two are hurt", heard)]


def verdict_on(explain, posts):
    """Results of posts or of a list of cases, without the time that goes on the words of an explanation."""
    run = explain.explain_cases if isinstance(posts, list) and isinstance(posts[0], Case) else explain
    with patch.object(explain.model.config, "explains_findings", False):
        return run(posts, max_new_tokens=1, suggest_title=False)


def some_captions(images, *_):
    """In place of the captioner, where a test is not about what it writes."""
    return ["Patches of colour."] * len(images)


def answers(title, finding, *wrong, rest=Finding.SUPPORTED):
    """Every sentence and clause without a `wrong` word has the finding `rest`."""
    found = []
    for question in asking(title, Clip()).questions:
        words = {word for word in question.claim.words if word.text in wrong}
        in_rest = {word for clause in question.claim.clause_words if words.isdisjoint(clause) for word in clause}
        found.append(Answer(question, Outcome(finding, []), Outcome(rest, []), in_rest, words, 0.8))
    return found


def asking(title, clip):
    """A case whose every claim is read beside the whole clip."""
    return Case(title, clip, questions=[Question(claim, clip.observations) for claim in find_claims(title)])


@contextmanager
def serving(handler):
    """The address of a server on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), type("Quiet", (handler,), {"log_message": lambda *_: None})) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def run_example(name, *arguments):
    with patch.object(sys, "argv", [name, *map(str, arguments)]):
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def run_snippets(page):
    """The number of Python blocks in a page of the docs, which are run one after another."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    exec("\n".join(blocks), {})
    return len(blocks)


def arguments(tmp_path, **options):
    return CifeTrainingArguments(str(tmp_path / "out"), **{"max_steps": 1, "use_cpu": True, "bf16": False} | options)


def write_fakeve(folder, rows, splits=None):
    (folder / "data-split").mkdir(parents=True, exist_ok=True)
    (folder / "data.json").write_text(json.dumps(rows))
    splits = splits or {"train": [row["video_id"] for row in rows], "val": [], "test": []}
    for name, ids in splits.items():
        (folder / "data-split" / f"vid_{name}.txt").write_text("\n".join(map(str, ids)))
    return folder


def fake_row(video_id, kind="ft", **fields):
    return {
        "video_id": video_id,
        "class": kind,
        "label": "false" if kind else "true",
        "title": f"Bridge {video_id} reopens",
        "audio_transcript": "The bridge stays closed until spring.",
        "annotation": f"The speech about bridge {video_id} says that it is closed.",
    } | fields


def write_video(path, pictures=(), audio=None, fps=8):
    """`pictures` are RGB arrays, and `audio` is mono at 16 kHz."""
    with av.open(path, "w") as container:
        picture = container.add_stream("libx264", fps, {"preset": "superfast"}) if len(pictures) else None
        sound = container.add_stream("aac", rate=16000, layout="mono") if audio is not None else None
        if picture:
            picture.height, picture.width = pictures[0].shape[:2]
            for frame in [*(av.VideoFrame.from_ndarray(array, "rgb24") for array in pictures), None]:
                container.mux(picture.encode(frame))
        if sound:
            samples = av.AudioFrame.from_ndarray(audio.astype(np.float32)[None], "flt", "mono")
            samples.sample_rate, samples.pts = 16000, 0
            container.mux([*sound.encode(samples), *sound.encode()])
    return path
