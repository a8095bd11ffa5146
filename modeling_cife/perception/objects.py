"""Object detectors that also give each region's feature, which IVOD needs."""

from abc import ABC, abstractmethod
from functools import cache
from pathlib import Path

import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torchvision.models import resnet50
from torchvision.models.detection import FasterRCNN, FasterRCNN_ResNet50_FPN_Weights
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.ops import FrozenBatchNorm2d, box_convert
from torchvision.transforms.functional import to_tensor
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from ..core.errors import InputError
from ..runtime.pretrained import load_model, load_preprocessor
from .observations import Region

FASTER_RCNN = "faster-rcnn"


class Detector(ABC):
    """A frozen detector. `classifier` is the weight and bias that map a feature to `labels`, without background."""

    labels: list[str]
    classifier: tuple[torch.Tensor, torch.Tensor]

    @torch.no_grad()
    def __call__(self, image: Image.Image, threshold: float = 0.7) -> list[Region]:
        features, confidences, boxes = self.propose(image)
        probabilities = nn.functional.linear(features, *self.classifier).softmax(-1).cpu()
        boxes = torch.minimum(boxes.cpu().clamp(min=0), torch.tensor(image.size * 2))
        return [
            Region(features[i].cpu().clone(), probabilities[i].clone(), float(confidences[i]), tuple(boxes[i].tolist()))
            for i in confidences.argsort(descending=True).tolist()
            if confidences[i] >= threshold
        ]

    @abstractmethod
    def propose(self, image: Image.Image) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Features, confidences, and boxes as `x0, y0, x1, y1` in pixels."""


class Detr(Detector):
    """DETR, whose decoder states serve as region features."""

    def __init__(self, name: str, device: str) -> None:
        self.model = load_model(AutoModelForObjectDetection, name, device)
        self.processor = load_preprocessor(name, AutoImageProcessor)
        head = self.model.class_labels_classifier
        self.classifier = head.weight[:-1].float(), head.bias[:-1].float()
        self.labels = [self.model.config.id2label.get(index, "N/A") for index in range(head.out_features - 1)]

    def propose(self, image: Image.Image) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        inputs = self.processor(image, size={"shortest_edge": 360, "longest_edge": 640}, return_tensors="pt")
        output = self.model(**inputs.to(self.model.device, self.model.dtype))
        boxes = box_convert(output.pred_boxes[0].float().cpu(), "cxcywh", "xyxy") * torch.tensor(image.size * 2)
        return output.last_hidden_state[0].float(), output.logits[0].float().softmax(-1)[:, :-1].amax(-1), boxes


class FasterRcnn(Detector):
    """The paper's detector, ResNet-50 FPN on COCO's classes, with torchvision's weights or a safetensors file."""

    def __init__(self, weights: str, device: str) -> None:
        official = FasterRCNN_ResNet50_FPN_Weights.COCO_V1
        self.labels = official.meta["categories"][1:]
        self.model = self.build(len(self.labels) + 1)
        try:
            # torchvision's own file is checked against its hash and read as tensors only.
            state = load_file(weights) if weights else official.get_state_dict(check_hash=True, weights_only=True)
            self.model.load_state_dict(state)
        except (OSError, SafetensorError, RuntimeError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{weights or official.url}: cannot load it as Faster R-CNN weights ({cause})") from error
        self.model.eval().requires_grad_(False).to(device)
        head = self.model.roi_heads.box_predictor.cls_score
        self.classifier = head.weight[1:], head.bias[1:]

    @staticmethod
    def build(num_classes: int) -> FasterRCNN:
        # Frozen batch norm with no epsilon is how torchvision trained its COCO weights.
        body = resnet50(norm_layer=lambda channels: FrozenBatchNorm2d(channels, eps=0.0))
        layers = {f"layer{index + 1}": str(index) for index in range(4)}
        return FasterRCNN(BackboneWithFPN(body, layers, [256, 512, 1024, 2048], 256), num_classes)

    def propose(self, image: Image.Image) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        heads = self.model.roi_heads
        images, _ = self.model.transform([to_tensor(image).to(self.classifier[0].device)])
        maps = self.model.backbone(images.tensors)
        (found,), _ = heads(maps, self.model.rpn(images, maps)[0], images.image_sizes)
        features = heads.box_head(heads.box_roi_pool(maps, [found["boxes"]], images.image_sizes))
        height, width = images.image_sizes[0]
        scale = torch.tensor([image.width / width, image.height / height] * 2)
        return features, found["scores"], found["boxes"].cpu() * scale


@cache
def load_detector(name: str, device: str = "cpu") -> Detector:
    """`name` is a DETR checkpoint, `faster-rcnn`, or `faster-rcnn:FILE.safetensors`."""
    back_end, _, weights = name.partition(":")
    if back_end == FASTER_RCNN:
        return FasterRcnn(weights and str(Path(weights).expanduser()), device)
    return Detr(name, device)
