"""Train CIFE on a folder in FakeVE's layout.

accelerate launch examples/train.py --config hub_configs/cife-mrgt --data DATA --output_dir OUT [Trainer flags]
"""

from transformers import HfArgumentParser

from modeling_cife import InputError
from modeling_cife.training.recipe import CifeTrainingArguments, RecipeArguments, train

if __name__ == "__main__":
    parser = HfArgumentParser([RecipeArguments, CifeTrainingArguments])
    try:
        train(*parser.parse_args_into_dataclasses())
    except InputError as error:
        parser.exit(2, f"train.py: {error}\n")
