"""The base models that CIFE sits on, under their names in a config."""

from .amfm import Amfm
from .base import Backbone
from .haav import Haav
from .mrgt import Mrgt
from .vision_language import VisionLanguage

BACKBONES: dict[str, type[Backbone]] = {"mrgt": Mrgt, "haav": Haav, "amfm": Amfm, "vision_language": VisionLanguage}
