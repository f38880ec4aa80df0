"""Three suggestions, and the pipeline's reply, against SmolLM2's one reply of the same length.

python benchmarks/speed/against_smol_lm.py MODEL TEST
"""

import sys
from pathlib import Path

import systems
from conversations import exchanges_in
from timing import Contestant, seconds_per_reply, show

if __name__ == "__main__":
    folder, data = map(Path, sys.argv[1:])
    everyone = {
        "Three suggestions": Contestant(systems.three_suggestions, folder),
        "The pipeline": Contestant(systems.ours, folder),
        "SmolLM2-135M-Instruct": Contestant(systems.smol_lm),
    }
    chats = [exchange.chat for exchange in exchanges_in(data)]
    show("One conversation", seconds_per_reply(everyone, chats, 1, rounds=3))
    for contestant in everyone.values():
        contestant.shutdown()
