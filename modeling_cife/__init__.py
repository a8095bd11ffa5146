"""CIFE: says whether a news video and its title fit together, and why.

Importing the package registers the Auto classes and the pipeline task. It loads no weights.
"""

import logging
from importlib import import_module
from typing import Any

from transformers import AutoConfig, AutoModel, AutoProcessor, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration_cife import CifeConfig
from .core.errors import InputError
from .core.labels import TASK
from .model.checkpoints import STARTER
from .modeling_cife import CifeForExplanationGeneration
from .pipeline_cife import CifePipeline
from .processing_cife import CifeProcessor, CifeTokenizer

__all__ = [
    "STARTER",
    "TASK",
    "CifeConfig",
    "CifeForExplanationGeneration",
    "CifePipeline",
    "CifeProcessor",
    "InputError",
    "load_fakeve",
    "save_fakeve",
]

AutoConfig.register(CifeConfig.model_type, CifeConfig)
AutoModel.register(CifeConfig, CifeForExplanationGeneration)
AutoProcessor.register(CifeConfig, CifeProcessor)
AutoTokenizer.register(CifeConfig, CifeTokenizer)
PIPELINE_REGISTRY.register_pipeline(
    TASK, CifePipeline, AutoModel, default={"model": (str(STARTER), None)}, type="multimodal"
)
# The library warns that a default model may change under the user. The starter is fixed by the package's version.
logging.getLogger("transformers.pipelines").addFilter(lambda record: f"defaulted to {STARTER}" not in str(record.msg))


def __getattr__(name: str) -> Any:
    """These bring in `datasets`, whose time and memory explaining a video does not need."""
    if name in ("load_fakeve", "save_fakeve"):
        return getattr(import_module(".data.fakeve", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
