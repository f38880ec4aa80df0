"""CCN follows dialogue acts where its data has them."""

import random

import pytest
from conftest import WORDINGS, assistant, user
from transformers import pipeline

from hf_dialog_copy import InputError, complete, suggest
from hf_dialog_copy.cases import add_cases
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.training import TrainSettings, train

CHAT = [user("About my lamp, order QX-7")]


def of_act(act, item="lamp"):
    return {wording.format(item) for wording in WORDINGS[act]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng, chats = random.Random(0), []
    for number in range(330):
        item, usual = rng.choice([("lamp", "inform"), ("kettle", "question")])
        act = rng.choice([usual, usual, *WORDINGS])
        reply = assistant(rng.choice(WORDINGS[act]).format(item)) | {"act": act}
        chats.append([user(f"About my {item}, order QX-{number}"), reply])
    folder = tmp_path_factory.mktemp("acts")
    train(chats[30:], folder, validation=chats[:30], settings=TrainSettings(max_steps=100))
    return folder


@pytest.mark.parametrize("act", WORDINGS)
def test_every_interface_performs_the_act(folder, cli, act):
    pipe = pipeline("text-generation", model=str(folder))
    found = suggest(pipe.model, CHAT, 3, act).suggestions
    assert {suggestion.act for suggestion in found} == {act}
    assert of_act(act) >= {
        found[0].reply,
        pipe(CHAT, dialog_act=act)[0]["generated_text"][-1]["content"],
        *pipe.model.reply([CHAT], dialog_act=act, cases=[]),  # the network alone
        cli("reply", folder, CHAT[0]["content"], "--act", act).out.strip(),
    }


def test_without_an_act_it_is_predicted_and_suggestions_differ_by_it(folder):
    model = load_model(str(folder))
    assert model.predict_acts([CHAT, [user("About my kettle")]]) == ["inform", "question"]
    acts = [suggestion.act for suggestion in suggest(model, CHAT, 5).suggestions]
    assert acts[0] == "inform" and len(set(acts)) > 1
    with pytest.raises(InputError, match="knows: "):
        complete(model, CHAT, "", "sing")


def test_an_added_case_without_a_label_is_found_by_its_act(folder):
    model, chat = load_model(str(folder)), [user("The strap of my new bag is torn")]
    other = [user("The strap of my old bag is torn")]
    add_cases(model, [[*its, assistant("Is the strap broken?")] for its in (chat, other)])
    assert model.reply([chat], dialog_act="question") == ["Is the strap broken?"]
    assert model.reply([chat], dialog_act="directive") != ["Is the strap broken?"]
