"""Times the default pipeline beside the paper's recipe in stock transformers, and beside a stock vision-language model.

python benchmarks/speed.py DATA/videos [--only SYSTEM ...] [--repeats N]

Each system runs in a process of its own, one after the other, with its models loaded and no video cached.
"""

import argparse
import os
import resource
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import av
import numpy as np
from transformers import AutoModelForImageTextToText, AutoModelForSeq2SeqLM, AutoProcessor, AutoTokenizer, pipeline
from transformers.video_utils import load_video

from modeling_cife import TASK
from modeling_cife.encoding.prompts import QUESTION
from modeling_cife.perception.media import SAMPLE_RATE
from modeling_cife.perception.store import LIMIT_VARIABLE
from modeling_cife.posts import Post

SPEECH = "obama_cspan_constitution_museum.mp4"
EDIT = ("texas_campaign_ad", "rocket_launch_night", "presidential_debate_supreme_court", "nasa_clean_room_telescope")
EDIT += ("baseball_player_interview",)
TITLE = "Former president says the Constitution was imperfect but was improved over time"
FRAMES, TOKENS, FPS = 55, 60, 25

Stages = Counter[str]


def stock() -> Callable[[Path], Stages]:
    detect = pipeline("object-detection", "facebook/detr-resnet-50", dtype="float32", device="cpu")
    hear = pipeline("automatic-speech-recognition", "openai/whisper-base", dtype="float32", device="cpu")
    bart, tokenizer = (auto.from_pretrained("facebook/bart-base") for auto in (AutoModelForSeq2SeqLM, AutoTokenizer))

    def run(video: Path) -> Stages:
        watch = Stopwatch("decoding")
        with av.open(video) as container:
            wanted = set(np.linspace(0, container.streams.video[0].frames - 1, FRAMES).round())
            images = [frame.to_image() for index, frame in enumerate(container.decode(video=0)) if index in wanted]
        audio = samples(video)
        watch("regions")
        labels = {found["label"] for image in images for found in detect(image)}
        watch("speech")
        heard = hear({"raw": audio, "sampling_rate": SAMPLE_RATE}, return_timestamps=True)["text"]
        watch("explanation")
        inputs = tokenizer(" ".join([TITLE, *labels, heard]), truncation=True, return_tensors="pt")
        bart.generate(**inputs, min_new_tokens=TOKENS, max_new_tokens=TOKENS, num_beams=1)
        return watch.stop()

    return run


def smolvlm() -> Callable[[Path], Stages]:
    name = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
    model, processor = AutoModelForImageTextToText.from_pretrained(name), AutoProcessor.from_pretrained(name)

    def run(video: Path) -> Stages:
        watch = Stopwatch("decoding")
        # Its own sampling, through PyAV: the default decoder needs an FFmpeg on the system.
        frames, about = load_video(
            str(video), backend="pyav", sample_indices_fn=processor.video_processor.sample_frames
        )
        about.frames_indices = about.frames_indices[: len(frames)]  # a header can promise more frames than there are
        content = [{"type": "video", "video": frames}, {"type": "text", "text": f'Title: "{TITLE}"{QUESTION}'}]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"video_metadata": [about], "do_sample_frames": False},
        )
        watch("explanation")
        model.generate(**inputs, max_new_tokens=TOKENS, do_sample=False, use_cache=True)
        return watch.stop()

    return run


def cife() -> Callable[[Path], Stages]:
    os.environ[LIMIT_VARIABLE] = "0"
    explain = pipeline(TASK)

    def run(video: Path) -> Stages:
        watch = Stopwatch("damage")
        clip = explain.processor.observe(Post(TITLE, video), watch)
        watch("examination")
        case = explain.processor.examine(TITLE, clip)
        watch("explanation")
        explain.explain_cases([case])
        # The first sense has the file decoded for all of them.
        return Counter({"decoding" if name == "damage" else name: value for name, value in watch.stop().items()})

    return run


SYSTEMS = {"cife": cife, "stock": stock, "smolvlm": smolvlm}


class Stopwatch:
    def __init__(self, stage: str) -> None:
        self.stage, self.started, self.stages = stage, time.perf_counter(), Stages()

    def __call__(self, stage: str) -> None:
        now = time.perf_counter()
        self.stages[self.stage] += now - self.started
        self.stage, self.started = stage, now

    def stop(self) -> Stages:
        self("")
        return self.stages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path)
    parser.add_argument("--only", nargs="+", choices=[*SYSTEMS, "long"], default=[*SYSTEMS, "long"])
    parser.add_argument("--repeats", type=int, default=3, help="of our pipeline; the slow systems run once")
    arguments = parser.parse_args()
    folder, edit = arguments.videos, [arguments.videos / f"{name}.mp4" for name in EDIT]
    print("| Video | System | Seconds | Peak memory, GB | Stages |\n|---|---|---|---|---|")
    with TemporaryDirectory() as work:
        videos = {"speech, 720p": folder / SPEECH, "edit, 720p": join(edit, Path(work, "edit.mp4"), (1280, 720))}
        runs = [
            (name, video, system) for name, video in videos.items() for system in SYSTEMS if system in arguments.only
        ]
        runs = [run for run in runs if run[2] != "smolvlm" or run[1].name == SPEECH]  # its time goes by length alone
        if "long" in arguments.only:
            minute = join(edit, Path(work, "1.mp4"), (1920, 1080))
            runs += [
                ("edit, 1080p", minute, "cife"),
                ("ten times that", repeat(minute, Path(work, "10.mp4"), 10), "cife"),
            ]
        for name, video, system in runs:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                repeats = arguments.repeats if system == "cife" and "ten" not in name else 1
                stages, memory = process.submit(measure, system, video, edit[1], repeats).result()
            parts = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in stages.items())
            print(f"| {name} | {system} | {stages.total():.1f} | {memory:.2f} | {parts} |", flush=True)


def measure(system: str, video: Path, warm_up: Path, repeats: int) -> tuple[Stages, float]:
    """Each stage's median seconds, after a run on another clip that loads the models."""
    run = SYSTEMS[system]()
    if system == "cife":  # the others load theirs at once
        run(warm_up)
    runs = [run(video) for _ in range(repeats)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Counter({stage: median(stages[stage] for stages in runs) for stage in runs[0]}), peak


def samples(video: Path) -> np.ndarray:
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    with av.open(video) as container:
        return np.concatenate(
            [p.to_ndarray()[0] for frame in container.decode(audio=0) for p in resampler.resample(frame)]
        )


def join(clips: list[Path], path: Path, size: tuple[int, int]) -> Path:
    """Real clips one after the other, as an edited report cuts between scenes and banners."""
    with av.open(path, "w") as container:
        picture = container.add_stream("libx264", FPS, {"preset": "veryfast"}, width=size[0], height=size[1])
        sound, heard = container.add_stream("aac", SAMPLE_RATE, layout="mono"), []
        for clip in clips:
            count = 0
            with av.open(clip) as source:
                for frame in source.decode(video=0):
                    scaled = frame.reformat(*size, "yuv420p")
                    while count <= frame.time * FPS:
                        container.mux(picture.encode(av.VideoFrame.from_ndarray(scaled.to_ndarray(), "yuv420p")))
                        count += 1
            heard.append(np.resize(samples(clip), count * SAMPLE_RATE // FPS))
        audio = av.AudioFrame.from_ndarray(np.concatenate(heard)[None], "flt", "mono")
        audio.sample_rate, audio.pts = SAMPLE_RATE, 0
        container.mux([*picture.encode(), *sound.encode(audio), *sound.encode()])
    return path


def repeat(video: Path, path: Path, times: int) -> Path:
    with av.open(path, "w") as container, av.open(video) as source:
        streams = [container.add_stream_from_template(stream) for stream in source.streams]
        seconds = source.duration / av.time_base + 0.2
        for turn in range(times):
            source.seek(0)
            for packet in filter(lambda packet: packet.size, source.demux()):
                shift = round(turn * seconds / packet.time_base)
                packet.pts, packet.dts, packet.stream = (
                    packet.pts + shift,
                    packet.dts + shift,
                    streams[packet.stream.index],
                )
                container.mux(packet)
    return path


if __name__ == "__main__":
    main()
