"""Train a Cross Copy Network on every GPU at hand, with the flags of `dialog-copy train`.

accelerate launch examples/train_ccn.py chats.csv --output my-model --max-minutes 20
"""

import sys

from hf_dialog_copy.cli import main

if __name__ == "__main__":
    main(["train", "--model", "ccn", *sys.argv[1:]])
