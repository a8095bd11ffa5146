"""Compares IVOD's labels with the detector's own on the held-out photos of a COCO-format folder.

python benchmarks/objects.py DATA/objects
"""

import sys

from transformers import AutoModel

from modeling_cife import STARTER
from modeling_cife.perception.objects import load_detector
from modeling_cife.training.dictionaries import label_regions

if __name__ == "__main__":
    model = AutoModel.from_pretrained(STARTER)
    regions = label_regions(sys.argv[1], load_detector(model.config.detector), held_out=True)
    intervened = model.recognise(regions.features, regions.probabilities)[1]
    print(f"{int((model.ivod.counts > 0).sum())} of {len(model.ivod.counts)} categories hold regions")
    for name, probabilities in (("Detector", regions.probabilities), ("IVOD", intervened)):
        print(
            f"{name}: {int((probabilities.argmax(-1) == regions.classes).sum())} of {len(regions.classes)} boxes right"
        )
