"""Train on the synthetic sample, then reply to conversations that the model has not seen."""

import sys

from transformers import pipeline

from hf_dialog_copy.dialogue import alternating
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.training import TrainSettings, train

UNSEEN = [
    ["Where is order QX-48213?"],
    ["Hi, I'm Priyanka. The kettle from order ZD-90417 arrived broken."],
    ["Where do I send a return?"],
    [
        "I missed the delivery of order 55310982.",
        "No problem, the courier will try again tomorrow with order 55310982.",
        "Can I contact the courier?",
    ],
]


def main(folder: str) -> None:
    print("Training on 1,500 synthetic support chats.")
    settings = TrainSettings(max_steps=250, max_minutes=2, encoder="none", overwrite=True)
    train(sample_chats(1500), folder, settings=settings)

    pipe = pipeline("text-generation", model=folder)
    for turns in UNSEEN:
        *context, reply = pipe(alternating(turns))[0]["generated_text"]
        print()
        for message in context:
            print(f"{message['role']:>9}: {message['content']}")
        print(f"    draft: {reply['content']}")


if __name__ == "__main__":
    main(sys.argv[1])
