import json
import re

import pytest
import torch
from conftest import SECRETS, WORDINGS, assistant, tiny_model, user, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

from hf_dialog_copy import Dialogue, Example, HRGConfig, HRGModel, InputError, Turn
from hf_dialog_copy.modeling.hrg.expression import (
    ActClassifier,
    Gaussian,
    act_divergence,
    act_logits,
)
from hf_dialog_copy.text import Span
from hf_dialog_copy.training import PRESETS
from hf_dialog_copy.training.examples import TrainingExample, collator_for

LAMP, KETTLE = ([user(f"About my {item}, order ZD-7")] for item in ("lamp", "kettle"))


def training_example(context, reply, act, private=()):
    turns = [Turn("user", context), Turn("assistant", reply, act)]
    return TrainingExample(Example(Dialogue("", turns), 1), private, [])


EXAMPLES = [
    training_example("Where is QX-1?", "It has", "inform"),
    training_example("", "Where is my order QX-1? thanks", "question"),
    training_example("thanks", "", None),
]


def batch_for(model, items=EXAMPLES):
    return collator_for(model.vocabulary, model.config)(items)


def wordings(act, item):
    return {wording.format(item) for wording in WORDINGS[act]}


@pytest.fixture(scope="module")
def pipe(hrg_folder):
    return pipeline("text-generation", model=str(hrg_folder))


def texts(outputs):
    return [output["generated_text"][-1]["content"] for output in outputs]


@given(st.integers(0, 1000), st.integers(2, 20), st.sampled_from([0, 1, 100]), st.booleans())
def test_the_classifier_returns_the_act_for_any_z(seed, count, scale, autocast):
    torch.manual_seed(seed)
    layer, acts, z = ActClassifier(32, count), torch.arange(count), scale * torch.randn(count, 32)
    logits = act_logits(acts, count, 1e-6)
    with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
        expression = layer.inverse(logits, z)
    assert torch.allclose(layer(expression), logits, atol=1e-2)
    assert torch.equal(layer(expression).argmax(-1), acts)

    inverse = torch.linalg.pinv(layer.weight)
    as_printed = (logits - layer.bias) @ inverse.T + z @ (torch.eye(32) - inverse @ layer.weight).T
    assert torch.allclose(expression, as_printed, atol=1e-2)


def test_the_divergences_worked_by_hand():
    q = Gaussian(torch.tensor([[1.0, 0]]), torch.tensor([[1.0, 4]]).log())
    p = Gaussian(torch.tensor([[3.0, 0]]), torch.tensor([[4.0, 1]]).log())
    assert q.divergence(p).item() == pytest.approx(0.5 * (1 / 4 + 4 / 4 - 1) + 0.5 * (4 - 1))
    assert q.at(torch.tensor([[1.0, -1]])).tolist() == [[2, -2]]
    halves = act_divergence(
        torch.zeros(1, 2), act_logits(torch.tensor([0]), 2, 1e-6)
    )  # ln 0.5 + 0.5 ln 1e6
    assert halves.item() == pytest.approx(-0.693147 + 6.907755, abs=1e-5)


@pytest.mark.parametrize("attends", [True, False])
def test_the_expression_state_only_decays(attends):
    model = tiny_model("hrg", use_expression_attention=attends)
    batch = batch_for(model)
    state = model.decoder.start(model.encode(batch["context"]), torch.randn(3, 10))
    for word in model.embed(batch["input_ids"]).unbind(1):
        before, (_, state) = state.expression, model.decoder.step(word, state)
        kept = state.expression / before
        assert ((kept > 0) & (kept < 1)).all() if attends else (kept == 1).all()


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("prior", [-1e4, 0, 1e4])
@pytest.mark.parametrize("recognition", [-1e4, 0, 1e4])
def test_the_loss_is_finite_at_extreme_log_variance(recognition, prior, autocast):
    model = tiny_model("hrg", num_hidden_layers=2).train()
    with torch.no_grad():
        model.recognition.linear.bias[10:] = recognition
        model.prior.linear.bias[10:] = prior
    with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
        loss = model(**batch_for(model)).loss
    loss.backward()
    assert loss.dtype == torch.float32 and loss.isfinite()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_a_batch_has_the_loss_of_its_examples():
    model = tiny_model("hrg")
    with torch.no_grad():
        model.recognition.linear.bias[10:] = -1e4  # so that z is its mean

    def total(items):
        batch = batch_for(model, items)
        return model(**batch).loss.item() * (batch["labels"] >= 0).sum().item()

    assert total(EXAMPLES) == pytest.approx(sum(total([x]) for x in EXAMPLES), rel=1e-5)


def test_the_loss_scores_words_as_generation_does():
    model = tiny_model("hrg")
    with torch.no_grad():
        for network in (model.recognition, model.prior):
            network.linear.weight.zero_()
            network.linear.bias[10:] = -1e4
    batch = batch_for(model, EXAMPLES[:2])
    logits = model.act_classifier(
        model.cnn(model.embed(batch["input_ids"]), batch["input_ids"] > 0)
    )
    expression = model.act_classifier.inverse(
        logits - logits.mean(1, keepdim=True), torch.zeros(2, 10)
    )
    state = model.decoder.start(model.encode(batch["context"]), expression)
    log_probs = model(batch["input_ids"], cache=state).logits
    expected = torch.nn.functional.nll_loss(log_probs.flatten(0, 1), batch["labels"].flatten())
    assert model(**batch).terms["reconstruction"].item() == pytest.approx(expected.item(), abs=1e-4)


def test_the_kl_weight_rises_with_the_step():
    model = tiny_model("hrg", kl_annealing_steps=200)
    assert [model.annealed(step)["kl_weight"] for step in (0, 50, 200, 999)] == [0, 0.25, 1, 1]
    batch, outputs = batch_for(model), []
    for weight in (0, 0.25):
        torch.manual_seed(0)
        outputs.append(model(**batch, kl_weight=weight))
    kl_a_word = outputs[0].terms["kl"] * 3 / (batch["labels"] >= 0).sum()
    assert (outputs[1].loss - outputs[0].loss).item() == pytest.approx(
        0.25 * kl_a_word.item(), abs=1e-5
    )


def test_a_private_word_is_taught_as_a_blank_even_if_the_context_holds_it():
    model = tiny_model("hrg")
    batch = batch_for(
        model, [training_example("my order", "order", "inform", [Span(0, 1, " [name]")])]
    )
    assert model.tokenizer.decode(batch["labels"][0]) == "[name]<|end|>"


def test_the_paper_preset_has_the_papers_sizes():
    preset = PRESETS["hrg", "paper"]
    model = HRGModel(HRGConfig(vocab_size=300, **preset.config))
    for gru in (model.encoder.utterance_gru, model.encoder.context_gru):
        assert (gru.num_layers, gru.hidden_size) == (2, 500)
    assert [cell.hidden_size for cell in model.decoder.cells] == [500, 500]
    assert (model.embedding.embedding_dim, model.act_classifier.in_features) == (300, 300)
    assert (preset.batch_size, preset.learning_rate, preset.max_grad_norm) == (30, 1e-3, 50)
    assert (model.config.max_turns, model.annealed(5000)) == (10, {"kl_weight": 0.5})


def test_each_row_performs_its_act_about_its_own_context(pipe):
    asked = [(act, item) for act in WORDINGS for item in ("lamp", "kettle")]
    outputs = pipe([LAMP, KETTLE] * 3, dialog_act=[act for act, _ in asked], batch_size=6)
    for (act, item), output in zip(asked, outputs, strict=True):
        assert texts(output)[0] in wordings(act, item)


@pytest.mark.parametrize("decoding", [{}, {"num_beams": 2}])
def test_each_returned_sequence_has_its_own_z_and_a_seed_repeats_them(pipe, decoding):
    def replies(seed):
        torch.manual_seed(seed)
        return texts(pipe(LAMP, dialog_act="question", num_return_sequences=12, **decoding))

    assert replies(1) == replies(1) != replies(2)
    assert len(set(replies(1)) & wordings("question", "lamp")) > 1


def test_with_no_act_the_model_chooses_the_likeliest(pipe):
    assert pipe.model.predict_acts([LAMP, KETTLE]) == ["inform", "question"]
    first, second, third = pipe.model.reply(
        [LAMP, KETTLE, LAMP], dialog_act=[None, None, "Directive"]
    )
    assert first in wordings("inform", "lamp") and second in wordings("question", "kettle")
    assert third in wordings("directive", "lamp")


def test_the_command_takes_an_act_and_lists_the_known_ones(cli, refusal, hrg_folder):
    printed = cli("reply", hrg_folder, LAMP[0]["content"], "--act", "directive").out
    assert printed.strip() in wordings("directive", "lamp")
    message = refusal("reply", hrg_folder, "Hi", "--act", "shout")
    assert all(act in message for act in ("shout", *WORDINGS))


def test_a_list_of_acts_must_fit_the_batch(pipe):
    with pytest.raises(InputError, match="batch_size=2"):
        pipe([LAMP, KETTLE], dialog_act=["inform", "question"])


def test_the_folder_holds_no_secret(hrg_folder):
    saved = b"".join(path.read_bytes() for path in hrg_folder.rglob("*") if path.is_file())
    assert b"kettle" in saved
    assert not [secret for secret in SECRETS["en"] + SECRETS["zh"] if secret.encode() in saved]


def test_training_logs_each_term_and_needs_acts(cli, refusal, chats_file, tmp_path):
    flags = ["--model", "hrg", "--max-steps", 1, "--output"]
    log = cli("train", chats_file, *flags, tmp_path / "a").err
    terms = "reconstruction", "bag_of_words", "kl", "act_kl", "act_prediction"
    assert re.search(", ".join(rf"{term} \S+" for term in terms) + " on", log)
    assert "acts: inform, question" in log
    plain = write_jsonl(tmp_path / "a.jsonl", [[user(f"{n}"), assistant("Hi")] for n in range(9)])
    assert "--act-column" in refusal("train", plain, *flags, tmp_path / "b")
    assert "--num-cases" in refusal("train", chats_file, "--num-cases", 2, *flags, tmp_path / "b")


def test_evaluate_asks_for_the_true_act(cli, hrg_folder, tmp_path):
    chats = [
        [*LAMP, assistant(way.format("lamp")) | {"act": a}] for a in WORDINGS for way in WORDINGS[a]
    ]
    chats.append([user("About my kettle"), assistant("No idea.") | {"act": "shrug"}])
    data = write_jsonl(tmp_path / "test.jsonl", chats)
    scores = json.loads(cli("evaluate", hrg_folder, data, "--samples", 20, "--json").out)
    assert scores["acts"]["model"]["by_act"] == dict.fromkeys(WORDINGS, 100)
    assert (scores["acts"]["human"]["act_accuracy"], scores["acts"]["predicted"]) == (100, 33.33)
    assert (scores["seen_in_training"], scores["unseen"]["replies"]) == (90, 1)
    single = json.loads(cli("evaluate", hrg_folder, data, "--samples", 1, "--json").out)
    assert scores["greedy_matching"] > single["greedy_matching"]
    assert "directive (3)" in cli("evaluate", hrg_folder, data).out
