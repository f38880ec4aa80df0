"""What every model must do when it trains, and what sets each baseline apart."""

from dataclasses import replace

import pytest
import torch
from conftest import assistant, bank_of, tiny_model, user

from hf_dialog_copy import Dialogue, Example, InputError, Turn
from hf_dialog_copy.inputs import Prompt
from hf_dialog_copy.inputs.batching import IGNORE_INDEX
from hf_dialog_copy.modeling import MODELS, load_model
from hf_dialog_copy.text import build_tokenizer
from hf_dialog_copy.training import PRESETS, TrainSettings
from hf_dialog_copy.training.examples import TrainingExample, collator_for

EXCHANGES = [
    ("Where is my order?", "It has shipped.", "inform"),
    ("thanks", "你好", "question"),
    ("It has shipped, thanks. Where is QX-1?", "thanks, thanks", None),
]
DIALOGUES = [Dialogue(q, [Turn("user", q), Turn("assistant", a, act)]) for q, a, act in EXCHANGES]


def batch_for(model, dialogues=DIALOGUES):
    items = [TrainingExample(Example(dialogue, 1), (), []) for dialogue in dialogues]
    return collator_for(model.vocabulary, model.config)(items)


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_learns_three_replies_with_every_parameter(kind):
    model = tiny_model(kind, embedding_size=16, dropout=0.0).train()
    batch, optimizer = batch_for(model), torch.optim.Adam(model.parameters(), 0.02, fused=True)
    for _ in range(70):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    assert [name for name, p in model.named_parameters() if p.grad is None] == []
    chats, acts = [[user(q)] for q, _, _ in EXCHANGES[:2]], [act for _, _, act in EXCHANGES[:2]]
    replies = model.eval().reply(chats, cases=[], dialog_act=acts if model.config.acts else None)
    assert replies == [reply for _, reply, _ in EXCHANGES[:2]]


@pytest.mark.parametrize("kind", [k for k in MODELS if not MODELS[k].config_class.has_latent])
def test_the_loss_is_that_of_the_words_as_generation_scores_them(kind):
    model = tiny_model(kind)
    batch = batch_for(model, DIALOGUES * 9)
    acts = [d.turns[1].act for d in DIALOGUES * 9] if model.config.acts else None
    prompts = model.encode_prompts([Prompt(d.turns[:1]) for d in DIALOGUES * 9], [], acts)
    with torch.no_grad():
        state, steps = model.start(prompts)[1], []
        for column in batch["input_ids"].T:
            output = model(column[:, None], cache=state)
            state, steps = output.cache, [*steps, output.logits]
    logits, labels = torch.cat(steps, 1).flatten(0, 1), batch["labels"].flatten()
    output = model(**batch)
    loss = output.terms["reconstruction"] if output.terms else output.loss
    expected = torch.nn.functional.nll_loss(logits, labels, ignore_index=IGNORE_INDEX)
    assert loss.item() == pytest.approx(expected.item(), abs=1e-4)


@pytest.mark.parametrize(("kind", "preset"), PRESETS)
def test_every_preset_makes_a_model_that_trains(kind, preset):
    tiny = tiny_model(kind)
    config = tiny.config_class(vocab_size=len(tiny.tokenizer), **PRESETS[kind, preset].config)
    model = MODELS[kind](config).attach(tiny.tokenizer, tiny.case_bank)
    assert 1 < model(**batch_for(model)).loss < 1000


def test_a_flat_model_drops_the_earliest_turns_that_do_not_fit():
    model = tiny_model("pgn", max_context_words=6)
    turns = [Turn("user", "my order"), Turn("assistant", "It has"), Turn("user", "thanks")]
    for context, kept in ((turns, [3, 2]), ([Turn("user", "my " * 8 + "order")], [10])):
        [row] = model.encode_prompts([Prompt(context)])
        assert [len(turn.ids) for turn in row.context] == kept


@pytest.mark.parametrize(
    "kind", ["lstm", "bytenet", "convs2s", "s2s-attention", "pgn", "transformer"]
)
def test_only_pgn_can_say_an_unknown_word(kind):
    torch.manual_seed(0)
    wild = {"do_sample": True, "top_k": 0, "num_return_sequences": 20}
    replies = tiny_model(kind).reply([[user("QX-1 QX-1")]], **wild)
    assert any("QX-1" in reply for reply in replies) == (kind == "pgn")


@pytest.mark.parametrize("kind", ["bytenet", "convs2s", "transformer"])
def test_a_reply_can_outrun_the_positions(kind):
    model = tiny_model(kind, max_context_words=4, max_turn_words=4)
    chat = [user("my order " * 9), assistant("It has"), user("thanks " * 9)]
    assert model.reply([chat], min_new_tokens=20, max_new_tokens=20)[0]


@pytest.mark.parametrize(
    ("start", "alike"),
    [("skip-gram", ("inform", "commissive")), ("classifier", ("inform", "directive"))],
)
def test_hae_starts_acts_alike_by_their_neighbours_or_their_words(start, alike):
    model = tiny_model("hae", act_embedding=start)
    wording = {
        "inform": "It has",
        "directive": "It has",
        "commissive": "thanks",
        "question": "Where",
    }
    pairs = [("question", "inform"), ("question", "commissive"), ("directive", "directive")]
    pairs += [("inform", "question")]
    dialogues = [
        Dialogue(a + b, [Turn("user", wording[a], a), Turn("assistant", wording[b], b)])
        for a, b in pairs
    ]
    model.case_bank = bank_of(*dialogues)
    model.init_from_cases()
    rows = torch.nn.functional.normalize(model.act_embedding.weight)
    nearest = (rows @ rows.T - 2 * torch.eye(4))[model.config.acts.index(alike[0])].argmax()
    assert model.config.acts[nearest] == alike[1]


def test_the_command_sets_the_config_and_the_rate(cli, chats_file, tmp_path):
    flags = "--set", "num_hidden_layers=1", "--set", "dropout=0", "--learning-rate", 0.002
    cli(
        "train",
        chats_file,
        "--output",
        tmp_path / "m",
        "--model",
        "transformer",
        "--max-steps",
        2,
        *flags,
    )
    model = load_model(str(tmp_path / "m"))
    assert (len(model.decoder.layers), model.config.dropout) == (1, 0)
    assert "| 0.002, 64" in (tmp_path / "m" / "README.md").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"config": {"hiden_size": 8}}, "no setting 'hiden_size'.*hidden_size"),
        ({"config": {"privacy": False}}, "no setting 'privacy'"),
        ({"config": {"hidden_size": "big"}}, "default is 128"),
        ({"config": {"hidden_size": 0}}, "default is 128"),
        ({"config": {"dropout": 2}}, "dropout"),
        ({"model": "hae", "config": {"act_embedding": "glove"}}, "random, skip-gram, classifier"),
        ({"model": "pgn", "num_cases": 2}, "reads no similar cases"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        TrainSettings(**settings)


@pytest.mark.parametrize(
    ("kind", "size"), [("ccn", "hidden_size=9"), ("transformer", "embedding_size=9")]
)
def test_sizes_that_clash_are_refused(refusal, chats_file, tmp_path, kind, size):
    flags = "--model", kind, "--set", size, "--max-steps", 1
    assert "these sizes" in refusal("train", chats_file, "--output", tmp_path / "m", *flags)


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_can_take_new_words(kind):
    base = tiny_model(kind)
    tokenizer = build_tokenizer([*sorted(base.vocabulary, key=base.vocabulary.get), " kettle"])
    config = replace(base.config, vocab_size=len(tokenizer))
    model = base.with_vocabulary(tokenizer, bank_of(config=config))
    assert model(**batch_for(model)).loss.isfinite()
