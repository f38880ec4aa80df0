"""CCN and HRG against small language models, on the same conversations and threads."""

import argparse
from pathlib import Path

import chart
import equal_time
import resources
import systems
import torch
from conversations import exchanges_in
from timing import BATCH_SIZE, Contestant, seconds_per_reply, show

CCN, T5 = "CCN (this package)", "flan-t5-small"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder with train, validation and test.jsonl.gz")
    add("work", type=Path, help="for the trained models and their scores, which are kept")
    add("--hrg", type=Path, help="a trained HRG model to time as well")
    add("--minutes", type=float, nargs="+", default=[5, 20], help="of training, for each side")
    add("--rounds", type=int, default=4, help="of single replies; batches get two")
    add("--chart", type=Path, help="the picture to draw")
    args = parser.parse_args()

    for minutes in sorted(args.minutes):
        sides = {CCN: equal_time.ours, T5: equal_time.flan_t5}
        scores = {name: side(args.data, args.work, minutes) for name, side in sides.items()}
        print(f"After {minutes:g} minutes of training: {scores}", flush=True)

    print(f"Timing on {torch.get_num_threads()} threads")
    model = args.work / f"ccn-{minutes:g}"
    chats = [exchange.chat for exchange in exchanges_in(args.data / "test.jsonl.gz")]
    everyone = {
        CCN: Contestant(systems.ours, model),
        f"{T5}, CTranslate2 int8": Contestant(systems.flan_t5_int8, args.work / "flan-t5-int8"),
        T5: Contestant(systems.flan_t5),
        "SmolLM2-135M-Instruct": Contestant(systems.smol_lm),
    }
    show("One reply", single := seconds_per_reply(everyone, chats, 1, args.rounds))
    show("Batches of 64", batched := seconds_per_reply(everyone, chats, BATCH_SIZE, 2))
    if args.hrg:
        pair = {"HRG": Contestant(systems.ours, args.hrg), T5: everyone[T5]}
        show("One reply of HRG", seconds_per_reply(pair, chats, 1, args.rounds))
    if args.chart:
        chart.draw(single, batched, {n: s["bleu"] for n, s in scores.items()}, minutes, args.chart)

    first, again = resources.seconds_before_training(args.data)
    print(f"\nBefore training starts: {first:.0f} s, and {again:.0f} s the next time")
    print(f"Serving: {resources.serving_gigabytes(model, args.data):.2f} GB")
    (seconds, flops), rate = resources.training_step(args.data), resources.matrix_product_rate()
    print(
        f"A training step: {1000 * seconds:.0f} ms, {flops / 1e9:.1f} GFLOP, "
        f"{flops / seconds / rate:.0%} of the {rate / 1e9:.0f} GFLOP/s that torch.mm reaches"
    )


if __name__ == "__main__":
    main()
