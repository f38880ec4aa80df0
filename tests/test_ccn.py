import math

import pytest
import torch
from conftest import PAST, tiny_model
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_dialog_copy import CCNConfig, CCNModel, Dialogue, Example, Turn
from hf_dialog_copy.modeling.copy.attention import AttentionOutput, CopyAttention, Memory, copy_cues
from hf_dialog_copy.modeling.copy.gates import CrossCopy
from hf_dialog_copy.modeling.layers.generator import TAIL_ID
from hf_dialog_copy.modeling.layers.ragged import RaggedBiLSTM
from hf_dialog_copy.training import PRESETS
from hf_dialog_copy.training.examples import TrainingExample, collator_for
from hf_dialog_copy.training.muon import orthogonalised

CASES = [Example(dialogue, 1) for dialogue in PAST]


def training_example(*texts, cases=CASES):
    turns = [Turn(("assistant", "user")[(len(texts) - i + 1) % 2], t) for i, t in enumerate(texts)]
    return TrainingExample(Example(Dialogue("x", turns), len(turns) - 1), (), cases)


EXAMPLES = [
    training_example("Where is QX-1?", "QX-1 has shipped Zürich"),
    training_example("thanks", "It has", "", "thanks.", cases=[]),
    training_example("", "", cases=CASES[:1]),
]


def batch_for(model, items=EXAMPLES):
    return collator_for(model.vocabulary, model.config)(items)


def reading(ids, attention):
    nothing = torch.zeros(1, 1)
    return AttentionOutput(torch.tensor([ids]), torch.tensor([attention]).log(), nothing, nothing)


GENERATED = torch.tensor([[0.0, 0.5, 0.3, 0.2, 0.0, 0.0]]).log()


def hand_worked_mixture(case_ids=(5, 2, 4)):
    """Four known words, 0 being padding, and the unknown words 4 and 5; alpha 0.6, beta 0.2."""
    head = CrossCopy(size=1, horizontal=True)
    with torch.no_grad():
        head.alpha.bias.fill_(math.log(0.6 / 0.4))
        head.beta.bias.fill_(math.log(0.2 / 0.8))
    sources = [reading([1, 4, 1], [0.1, 0.7, 0.2]), reading(case_ids, [0.5, 0.25, 0.25])]
    return head(torch.zeros(1, 1), sources)


def test_the_mixture_matches_an_example_worked_by_hand():
    # v_d = 0.6 * [0, .5, .3, .2, 0, 0] + 0.4 * [0, .3, 0, 0, .7, 0] = [0, .42, .18, .12, .28, 0]
    # v_f = 0.8 * v_d + 0.2 * [0, 0, .25, 0, .25, .5]
    expected = [0, 0.336, 0.194, 0.096, 0.274, 0.1]
    mixture = hand_worked_mixture()
    assert mixture.probs(GENERATED[:, :4], 6)[0].tolist() == pytest.approx(expected, abs=1e-6)
    for word in range(1, 6):
        at_word = mixture.log_prob(GENERATED[:, word], torch.tensor([word]))
        assert at_word.exp().item() == pytest.approx(expected[word])


def test_without_a_case_beta_is_zero():
    probabilities = hand_worked_mixture(case_ids=(0, 0, 0)).probs(GENERATED[:, :4], 6)[0]
    assert probabilities.tolist() == pytest.approx([0, 0.42, 0.18, 0.12, 0.28, 0], abs=1e-6)


@pytest.mark.parametrize("copy_only", [False, True])
def test_the_generator_learns_nothing_from_a_copy_only_word(model, copy_only):
    batch = batch_for(model, [training_example("my order", "my order")])
    model(**batch | {"copy_only": torch.full_like(batch["copy_only"], copy_only)}).loss.backward()
    assert model.generator.bias.grad.any() != copy_only


def test_static_attention_is_the_product_of_the_two_levels():
    layer = CopyAttention(size=1, static_words=True)
    with torch.no_grad():
        layer.turn_query.bias.fill_(1)
    memory = Memory(
        ids=torch.tensor([[7, 8, 9, 0]]),
        padding=torch.tensor([[[0, 0, 0, -1e9]]]),
        words=torch.tensor([[[1.0], [2.0], [4.0], [99.0]]]),
        turns=torch.tensor([[[0.75], [0.25]]]).log(),
        word_turn=torch.tensor([[[0, 0, 1, 0]]]),
        static_log_attention=torch.tensor([[[0.2, 0.8, 1.0, 1.0]]]).log(),
    )
    found = layer(torch.zeros(1, 1, 1), memory, cues=None)
    assert found.log_attention.exp().flatten().tolist() == pytest.approx([0.15, 0.6, 0.25, 0])
    assert found.word.item() == pytest.approx(0.15 + 1.2 + 1)


def test_copy_cues_mark_what_follows_and_what_repeats():
    ids, written = torch.tensor([[[5, 6, 7, 5, 9]]]), torch.tensor([[5, 6]])
    follows, repeats, two = copy_cues(ids, written, torch.zeros(1, 1, 3, 5))[..., :4].unbind(2)
    assert follows.tolist() == [[[0, 1, 0, 0], [0, 0, 1, 0]]]
    assert two.tolist() == [[[0, 0, 0, 0], [0, 0, 1, 0]]]
    assert repeats.tolist() == [[[1, 0, 0, 1], [1, 1, 0, 1]]]


@pytest.mark.parametrize(
    "options", [{}, {"common_vocab_size": 1000}, {"num_cases": 0}, {"static_word_attention": True}]
)
def test_distributions_sum_to_one_and_give_the_loss(options):
    model = tiny_model(**options)
    batch = batch_for(
        model, [x._replace(cases=x.cases[: model.config.num_cases]) for x in EXAMPLES]
    )
    labels = batch.pop("labels")
    state = model.encode(batch["context"], batch["cases"])
    log_probs = model.step(batch["input_ids"], state)[0]
    assert torch.allclose(log_probs.exp().sum(-1), torch.tensor(1.0), atol=1e-5)
    expected = torch.nn.functional.nll_loss(log_probs.flatten(0, 1), labels.flatten())
    assert model(**batch, labels=labels).loss.item() == pytest.approx(expected.item(), abs=1e-5)


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("with_cases", [False, True])
@pytest.mark.parametrize("beta", [-1e4, 0, 1e4])
@pytest.mark.parametrize("alpha", [-1e4, 0, 1e4])
def test_loss_and_gradients_stay_finite(alpha, beta, with_cases, autocast):
    model = tiny_model(l2_weight=1e-4).train()
    with torch.no_grad():
        model.cross_copy.alpha.bias.fill_(alpha)
        model.cross_copy.beta.bias.fill_(beta)
    batch = batch_for(model, EXAMPLES if with_cases else [x._replace(cases=[]) for x in EXAMPLES])
    with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
        loss = model(**batch).loss
    loss.backward()
    assert loss.dtype == torch.float32
    assert 0 < loss < 1e5
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_l2_is_added_to_the_training_loss():
    plain, penalised = (tiny_model(dropout=0.0, l2_weight=weight).train() for weight in (0, 0.01))
    difference = penalised(**batch_for(plain)).loss - plain(**batch_for(plain)).loss
    squares = sum(parameter.square().sum() for parameter in plain.parameters())
    assert difference.item() == pytest.approx(0.01 * squares.item(), rel=1e-4)


def test_a_large_batch_has_the_loss_of_its_examples(model):
    items = [training_example("my order " * (1 + n % 7), "It has " * (n % 4)) for n in range(60)]
    words = [(batch_for(model, [x])["labels"] >= 0).sum() for x in items]
    losses = [model(**batch_for(model, [x])).loss for x in items]
    expected = sum(count * loss for count, loss in zip(words, losses, strict=True)) / sum(words)
    assert model(**batch_for(model, items)).loss.item() == pytest.approx(expected.item(), 1e-5)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=50))
def test_the_ragged_lstm_equals_one_run_a_sequence(lengths):
    layer, inputs = RaggedBiLSTM(3, 4), torch.randn(sum(lengths), 3)
    expected = [
        torch.cat([layer.forwards(x)[0], layer.backwards(x.flip(0))[0].flip(0)], -1)
        for x in inputs.split(lengths)
    ]
    assert torch.allclose(layer(inputs, torch.tensor(lengths)), torch.cat(expected), atol=1e-5)


def test_the_paper_preset_has_the_papers_sizes():
    preset = PRESETS["ccn", "paper"]
    model = CCNModel(CCNConfig(vocab_size=300, **preset.config))
    context, cases = model.context_encoder, model.case_encoder
    assert (model.embedding.embedding_dim, context.roles.embedding_dim) == (300, 100)
    assert (model.upper_lstm.hidden_size, len(cases.blocks), cases.blocks[0].heads) == (300, 4, 8)
    assert (preset.learning_rate, preset.batch_size) == (5e-4, 64)
    assert model.generation_config.max_new_tokens == 40
    assert not set(context.parameters()) & set(cases.parameters())


@pytest.mark.parametrize("shape", [(8, 32), (32, 8)])
def test_muon_evens_out_singular_values_and_keeps_directions(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.allclose(left.T @ orthogonalised(matrix) @ right.T, torch.eye(8), atol=0.35)


@settings(max_examples=60)
@given(st.integers(0, 999))
def test_skipping_the_rarer_words_never_changes_the_likeliest(seed):
    model = tiny_model()
    torch.manual_seed(seed)
    with torch.no_grad():
        model.generator.bias.normal_(std=2)
        model.generator.bias[TAIL_ID] += 2
        for gate in (model.cross_copy.alpha, model.cross_copy.beta):
            gate.bias.normal_(std=2)
        batch = batch_for(model, EXAMPLES[:1])
        ids, state = batch["input_ids"][:, :1], model.encode(batch["context"], batch["cases"])
        assert model.greedy_step(ids, state)[0] == model(ids, cache=state).logits.argmax(-1)
