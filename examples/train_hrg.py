"""Train an HRG model on every GPU at hand, with the flags of `dialog-copy train`.

accelerate launch examples/train_hrg.py chats.csv --output my-model --max-minutes 20
"""

import sys

from hf_dialog_copy.cli import main

if __name__ == "__main__":
    main(["train", "--model", "hrg", *sys.argv[1:]])
