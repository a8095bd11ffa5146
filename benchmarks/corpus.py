"""Scores a model on a split of a FakeVE-layout folder, through the pipeline.

python benchmarks/corpus.py DATA/fmnv [--split test] [--model M] [--output results.jsonl]
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from tqdm import tqdm
from transformers import pipeline

from modeling_cife import STARTER, TASK, load_fakeve
from modeling_cife.training.metrics import score_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--split", default="test")
    parser.add_argument("--model", default=str(STARTER))
    parser.add_argument("--output", type=Path)
    arguments = parser.parse_args()

    rows = sorted(load_fakeve(arguments.data)[arguments.split], key=lambda row: len(row["transcript"] or ""))
    results = list(tqdm(pipeline(TASK, model=arguments.model)(iter(rows), batch_size=8), total=len(rows)))
    if arguments.output:
        lines = [json.dumps({"id": row["video_id"], **result}) for row, result in zip(rows, results, strict=True)]
        arguments.output.write_text("\n".join(lines) + "\n")
    verdicts = Counter(
        f"{row['label']} posts called {result['verdict']}" for row, result in zip(rows, results, strict=True)
    )
    print(json.dumps(score_corpus(rows, results) | dict(sorted(verdicts.items())), indent=2))


if __name__ == "__main__":
    main()
