"""The paper's pictures."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.metrics import ConfusionMatrixDisplay

from ..core.labels import ASPECTS
from ..core.text import one_line
from ..evidence.vocabulary import Categories, keywords

TOP_CATEGORIES = 20
COLUMN_CHARACTERS = 52


def plot_categories(descriptions: Sequence[str], categories: Categories) -> Figure:
    """The category words that the most rows fall under."""
    name_of = {word: name for name, words in categories.items() for word in words}
    counts = Counter(name for text in descriptions for name in sorted({name_of.get(w, "") for w in keywords(text)}))
    del counts[""]
    top = dict(counts.most_common(TOP_CATEGORIES)[::-1])
    axes = (figure := Figure((6, 6), layout="constrained")).subplots()
    axes.bar_label(axes.barh(list(top), list(top.values())), padding=2)
    axes.set(title=f"Top {len(top)} category words", xlabel="Training rows")
    axes.margins(x=0.1, y=0.01)
    return figure


def plot_aspects(trained_on: Sequence[str], truth: Sequence[str], named: Sequence[str]) -> Figure:
    """How often each aspect was trained on, beside which aspect the model takes each for."""
    left, right = (figure := Figure((9, 4), layout="constrained")).subplots(1, 2)
    left.bar_label(left.bar(ASPECTS, [list(trained_on).count(aspect) for aspect in ASPECTS]))
    left.set(title="Aspects in training", ylabel="Fakes")
    left.margins(y=0.1)
    ConfusionMatrixDisplay.from_predictions(truth, named, labels=ASPECTS, ax=right, cmap="Blues", colorbar=False)
    right.set(title="Confusion", xlabel="Predicted aspect", ylabel="True aspect")
    return figure


def plot_regions(before: np.ndarray, after: np.ndarray, labels: Sequence[str]) -> Figure:
    """t-SNE of the same regions' features, before and after the intervention."""
    panels = (figure := Figure((11, 5), layout="constrained")).subplots(1, 2)
    for axes, title, features in zip(panels, ("Detector", "IVOD"), (before, after), strict=True):
        points = TSNE(perplexity=min(30, len(features) - 1), random_state=0).fit_transform(features)
        for label in dict.fromkeys(labels):
            axes.scatter(*points[np.array(labels) == label].T, s=12, label=label)
        axes.set(title=title, xticks=[], yticks=[])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def plot_explanations(rows: Sequence[dict[str, Any]], systems: Mapping[str, Sequence[str]]) -> Figure:
    """Each row's title, over each system's explanation and the reference."""

    def wrap(text: str, columns: int = 1) -> list[str]:
        return textwrap.wrap(one_line(text), COLUMN_CHARACTERS * columns, max_lines=25)

    columns = [*systems.items(), ("Reference", [row["annotation"] for row in rows])]
    placed: list[tuple[float, int, str, bool]] = []  # column, line, text, bold
    top = 0
    for index, row in enumerate(rows):
        title = wrap(f"{row['aspect']}: {row['title']}", len(columns) - 1)
        placed += [(0, top + line, text, True) for line, text in enumerate(title)]
        blocks = [[f"{name}:", *wrap(texts[index])] for name, texts in columns]
        for column, block in enumerate(blocks):
            placed += [(column, top + len(title) + line, text, not line) for line, text in enumerate(block)]
        top += len(title) + max(map(len, blocks)) + 1
    figure = Figure((4 * len(columns), 0.19 * (top + 1)))
    for x, line, text, is_bold in placed:
        place = 0.01 + x / len(columns), 1 - (line + 1.3) / (top + 1)
        figure.text(*place, text, size=9, weight="bold" if is_bold else "normal", parse_math=False)
    return figure
