"""Fine-tune a vision-language model with LoRA and CIFE, merge the two, and try the result.

python examples/fine_tune_vlm.py --config hub_configs/cife-smolvlm --data DATA --output_dir OUT [Trainer flags]
"""

from transformers import pipeline

from modeling_cife import TASK
from modeling_cife.training.arguments import parse_arguments
from modeling_cife.training.recipe import train

recipe, arguments = parse_arguments()
train(recipe, arguments)

explain = pipeline(TASK, model=arguments.output_dir)
explain.model.merge_and_unload()
print(explain({"title": "Bridge reopens today", "transcript": "The bridge stays closed until spring."})["explanation"])
