"""Train CIFE on a folder in FakeVE's layout.

accelerate launch examples/train.py --config hub_configs/cife-mrgt --data DATA --output_dir OUT [Trainer flags]
"""

import sys

from modeling_cife import InputError
from modeling_cife.training.arguments import parse_arguments
from modeling_cife.training.recipe import train

if __name__ == "__main__":
    try:
        train(*parse_arguments())
    except InputError as error:
        print(f"train.py: {error}", file=sys.stderr)
        sys.exit(2)
