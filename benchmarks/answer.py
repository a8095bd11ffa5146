"""Answers the posts of a JSON Lines file through the pipeline of whichever release is on the path.

It adds to RESULTS, and so can be resumed. Explanations are cut to one token, since no verdict depends on them.
"""

import argparse
import json
from pathlib import Path

from tqdm import tqdm
from transformers import pipeline

from modeling_cife import TASK

parser = argparse.ArgumentParser(description=__doc__)
for name in ("posts", "results", "cache"):
    parser.add_argument(name, type=Path)
parser.add_argument("--model")
parser.add_argument("--reset", action="store_true", help="forget the judge's training")
arguments = parser.parse_args()

explain = pipeline(TASK, model=arguments.model)
explain.processor.cache = str(arguments.cache)
if arguments.reset:
    explain.model.judge.reset()
options = {"max_new_tokens": 1, "num_beams": 1}
if getattr(explain.model.config, "explains_findings", False):  # neither do they depend on corrections
    explain.model.config.explains_findings, options["suggest_title"] = False, False
with arguments.results.open("a") as output:
    done = {json.dumps(json.loads(line)["post"]) for line in arguments.results.read_text().splitlines()}
    posts = [json.loads(line) for line in dict.fromkeys(arguments.posts.read_text().splitlines()) if line not in done]
    for post in tqdm(posts, desc=arguments.results.stem):
        print(json.dumps({"post": post, "result": explain(post, **options)}), file=output, flush=True)
