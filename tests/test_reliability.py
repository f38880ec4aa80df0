"""Fitting the chance that a suggestion is right."""

import random

import numpy as np
import pytest
from conftest import assistant, user

from hf_dialog_copy import suggest
from hf_dialog_copy.assistant.choice import RELIABLE, WEIGHTS, chances_of
from hf_dialog_copy.assistant.features import Features
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.training import TrainSettings, train
from hf_dialog_copy.training.fitting.choice import fit_choice

TOPICS = [
    "lamp",
    "rug",
    "kettle",
    "clock",
    "radio",
    "heater",
    "mirror",
    "blanket",
    "candle",
    "basket",
    "pillow",
    "teapot",
]
ADVICE = [
    "Try a new bulb first.",
    "Brush gently along its weave.",
    "Boil some vinegar inside.",
    "Wind the spring each week.",
    "Move that aerial higher up.",
    "Clear dust from both vents.",
    "Polish with old newspaper.",
    "Wash cold and dry flat.",
    "Trim its wick before lighting.",
    "Soak any loose reeds overnight.",
    "Shake out every morning.",
    "Rinse without soap please.",
]
SETTINGS = TrainSettings(max_steps=60)


def random_features(rng, base_rate=0.0):
    named = {name: rng.normal(size=10) for name in WEIGHTS} | {"bias": np.ones(10)}
    named["support"] -= 2
    named["unfamiliar"] = np.zeros(10)
    return Features(named, np.full(10, base_rate), np.ones(10, bool))


def test_a_planted_signal_is_learnt_against_the_default_weights():
    rng = np.random.default_rng(0)
    features = [random_features(rng) for _ in range(300)]
    labels = [its.named["unusual"] < -1 for its in features]
    fitted = fit_choice(features, labels)
    assert fitted["unusual"] < -3 < 0 < WEIGHTS["unusual"] and abs(fitted["support"]) < 0.3
    new = [random_features(rng) for _ in range(100)]
    is_reliable = np.concatenate([chances_of(its, fitted) >= RELIABLE for its in new])
    is_right = np.concatenate([its.named["unusual"] < -1 for its in new])
    assert is_reliable[is_right].all() and is_reliable[~is_right].mean() < 0.15


@pytest.mark.parametrize("base_rate", [0.02, 0.3])
def test_being_said_only_as_often_as_anywhere_earns_nothing(base_rate):
    rng = np.random.default_rng(0)
    features = [random_features(rng, base_rate) for _ in range(300)]
    fitted = fit_choice(features, [rng.random(10) < base_rate for _ in features])
    assert np.mean([chances_of(its, None) >= RELIABLE for its in features]) > 0.5
    assert np.mean([chances_of(its, fitted) >= RELIABLE for its in features]) < 0.02


def question(topic, rng):
    return user(f"{rng.choice(['Help, my', 'Hello, our', 'Sadly the'])} {topic} is past its best")


def trained(folder, is_shuffled):
    rng = random.Random(0)
    topics = [rng.randrange(len(TOPICS)) for _ in range(600)]
    replies = rng.sample(topics, len(topics)) if is_shuffled else topics
    chats = [
        {"id": f"T-{n}", "messages": [question(TOPICS[topic], rng), assistant(ADVICE[reply])]}
        for n, (topic, reply) in enumerate(zip(topics, replies, strict=True))
    ]
    return train(chats[:450], folder, chats[450:], SETTINGS)


def reliable_for_each_topic(model):
    found = (suggest(model, [question(topic, random.Random(topic))]) for topic in TOPICS)
    return [[its.reply for its in each.suggestions if its.is_reliable] for each in found]


def test_shuffled_replies_give_nothing_reliable(tmp_path):
    assert not any(reliable_for_each_topic(trained(tmp_path, is_shuffled=True)))


def test_true_replies_are_reliable_and_the_validation_data_joins_the_bank(tmp_path):
    trained(tmp_path / "model", is_shuffled=False)
    model = load_model(str(tmp_path / "model"))
    assert reliable_for_each_topic(model) == [[advice] for advice in ADVICE]
    assert len(model.case_bank) == 600
    assert (
        "Turns with one that the agent went on to say" in (tmp_path / "model/README.md").read_text()
    )
