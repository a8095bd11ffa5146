"""Compares small models at the one part of an explanation that is not copying: the words to put in place of wrong ones.

python benchmarks/decoders.py DATA

Each gets a swapped FakeVV title of the validation split, the swapped words, and the passage that the judge chose.
"""

import argparse
import re
import time
from pathlib import Path

import torch
from judge import share
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

from modeling_cife import TASK
from modeling_cife.data.examples import correction
from modeling_cife.data.sources import read_sources
from modeling_cife.data.titles import changed_spans
from modeling_cife.evidence.case import Case
from modeling_cife.perception.observations import Clip

PROMPTED = {"google/flan-t5-base": AutoModelForSeq2SeqLM, "HuggingFaceTB/SmolLM2-360M-Instruct": AutoModelForCausalLM}
PROMPT = 'Speech: {}\nHeadline: {}\nIn the headline, "{}" is wrong. Which words from the speech should replace it?'
SHOWN = (
    (("the fire came over the ridge into Malibu at two", "Sacramento family loses home", "Sacramento"), "Malibu"),
    (("they have had contact with 12 miners", "Rescuers reach 12 students", "students"), "miners"),
)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    explain, swaps = pipeline(TASK), []
    for record in read_sources(parser.parse_args().data):
        if (record.source, record.split, record.kind) == ("fakevv", "validation", "contradicted"):
            case = explain.processor.examine(record.title, Clip.from_text(record.transcript))
            passage = case.passages[
                int(explain.model(**explain.processor.collate([explain.processor.encode(case)])).leads)
            ]
            (start, end), *_ = changed_spans(record.original, record.title)
            real = " ".join(record.original[a:b] for a, b in changed_spans(record.title, record.original))
            swaps.append((passage, record.title, record.title[start:end], real))

    def starter(passage, title, wrong):
        row = explain.processor.encode(correction(Case(title, Clip(), [passage]), wrong, "").case)
        written = explain.model.generate(**explain.processor.collate([row]), max_new_tokens=10, num_beams=1)
        return explain.processor.decode(written[0], skip_special_tokens=True)

    print("| Model | Parameters | Has a real word, in five words or fewer | Seconds each |\n|---|---|---|---|")
    writers = {"bart-base, tuned": (starter, explain.model.backbone.base)} | {n: prompted(n) for n in PROMPTED}
    for name, (write, model) in writers.items():
        start = time.perf_counter()
        answers = [re.findall(r"\w+", write(*swap[:3]).lower()) for swap in swaps]
        seconds = (time.perf_counter() - start) / len(swaps)
        hits = [
            len(a) <= 5 and bool(set(a) & set(re.findall(r"\w+", s[3].lower())))
            for a, s in zip(answers, swaps, strict=True)
        ]
        print(f"| {name} | {model.num_parameters() / 1e6:.0f} M | {share(hits)} | {seconds:.2f} |")


def prompted(name):
    """As published, with two examples."""
    model, tokenizer = PROMPTED[name].from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)

    def write(passage, title, wrong):
        turns = [text for shown, answer in SHOWN for text in (PROMPT.format(*shown), answer)]
        turns.append(PROMPT.format(passage.text, title, wrong))
        if model.config.is_encoder_decoder:
            inputs, start = tokenizer("\n".join(turns), return_tensors="pt"), 0
        else:
            chat = [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(turns)]
            inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
            start = inputs["input_ids"].shape[1]
        return tokenizer.decode(model.generate(**inputs, max_new_tokens=10)[0, start:], skip_special_tokens=True)

    return write, model


if __name__ == "__main__":
    main()
