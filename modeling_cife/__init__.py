"""CIFE: says whether a news video and its title fit together, and why.

Importing the package registers the Auto classes and the pipeline task. It loads no weights.
"""

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .checkpoints import STARTER
from .configuration_cife import CifeConfig
from .errors import InputError
from .modeling_cife import CifeForExplanationGeneration
from .pipeline_cife import TASK, CifePipeline
from .processing_cife import CifeProcessor
from .training.fakeve import load_fakeve

__all__ = [
    "STARTER",
    "TASK",
    "CifeConfig",
    "CifeForExplanationGeneration",
    "CifePipeline",
    "CifeProcessor",
    "InputError",
    "load_fakeve",
]

AutoConfig.register(CifeConfig.model_type, CifeConfig)
AutoModel.register(CifeConfig, CifeForExplanationGeneration)
AutoProcessor.register(CifeConfig, CifeProcessor)
PIPELINE_REGISTRY.register_pipeline(
    TASK, CifePipeline, AutoModel, default={"model": (str(STARTER), None)}, type="multimodal"
)
