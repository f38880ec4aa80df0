from unicodedata import normalize

import numpy as np
import pytest

from hf_dialog_copy import Dialogue, Example, Turn
from hf_dialog_copy.evaluation import (
    ActAccuracy,
    ActJudge,
    Bleu,
    Distinct,
    EmbeddingSimilarity,
    Rouge,
    learn_vectors,
    score,
)
from hf_dialog_copy.evaluation.overlap import TrainingPairs

VECTORS = {"a": np.array([1.0, 0]), "b": np.array([0, 1.0]), "c": np.array([-3.0, 4])}


def test_bleu_and_rouge_worked_by_hand():
    texts = {"predictions": ["a b c d e"], "references": ["A b c d f"]}
    assert Bleu().compute(**texts)["bleu"] == pytest.approx(
        100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25
    )
    assert Rouge().compute(predictions=["b a c"], references=["a b"]) == pytest.approx(
        {"rouge1": 80, "rougeL": 40}
    )
    assert score(["订单已经发货"], ["订单已经发货"]) == {"bleu": 100, "rouge1": 100, "rougeL": 100}


@pytest.mark.parametrize(
    ("text", "unrelated"),
    [
        ("สินค้าถูกจัดส่งแล้ว", "ขอบพระ"),
        ("ごちゅうもんははっそうしました", "アリガトウ"),
        ("किताब कल तक आएगी ही", "कुतुब काला ताकि हो"),
        ("주문이 오늘 발송 되었습니다 고객님", "안녕하세요 반갑습니다"),
        ("la théière est déjà là", "le thé"),
    ],
)
def test_any_script_scores_100_for_the_same_text_and_0_for_other_words(text, unrelated):
    assert list(score([normalize("NFD", text)], [text]).values()) == pytest.approx([100] * 3)
    assert list(score([unrelated], [text]).values()) == [0] * 3


def similarity(samples, reference):
    scores = EmbeddingSimilarity().compute(
        predictions=[samples], references=[reference], vectors=VECTORS
    )
    return [value / 100 for value in scores.values()]


def test_embedding_metrics_worked_by_hand():
    greedy = ((0 + 0.8) / 2 + 0.8) / 2  # a and c each to b, and then b to c
    average, extrema = 4 / 20**0.5, 0.8  # the sum is (-2, 4) and the extrema are (-3, 4)
    assert similarity(["A, c unknown"], "b") == pytest.approx([greedy, average, extrema])
    assert similarity(["unknown", ""], "b") == [0, 0, 0]


def test_each_embedding_metric_takes_its_own_best_sample():
    assert similarity(["a c", "c", "a"], "b") == pytest.approx([0.8, 4 / 20**0.5, 0.8])


def test_learnt_vectors_bring_together_words_that_occur_together():
    vectors = learn_vectors(["tea to drink", "milk to drink", "bus goes fast", "car goes fast"])
    assert vectors["tea"] @ vectors["drink"] > 0.1 > abs(vectors["tea"] @ vectors["fast"])


def test_distinct_worked_by_hand():
    assert Distinct().compute(predictions=["a b a", "A b a!", "你好", ""]) == pytest.approx(
        {"distinct1": 100 * 4 / 8, "distinct2": 100 * 3 / 5, "distinct_replies": 75}
    )


def test_act_accuracy_worked_by_hand():
    judge = ActJudge([Turn("", "It is.", "tell"), Turn("", "Is it?", "ask"), Turn("", "No act")])
    scores = ActAccuracy().compute(
        predictions=["Why?", "So.", "Is it so?", "Yes."],
        references=["ask", "ask", "ask", "tell"],
        judge=judge,
    )
    assert scores["act_accuracy"] == 75
    assert scores["by_act"] == pytest.approx({"ask": 200 / 3, "tell": 100})


@pytest.mark.parametrize(
    ("texts", "is_known"),
    [
        (["Earlier", "where is IT", "It's late!"], True),
        (["Where is it?", "It's early."], False),
        (["Where is it? It's", "late."], False),
        (["I am Ann Lee, hello", "Good to see you, Ann."], True),
        (
            ["I am here to complain about a lamp you sent me, hello", "Good to see you all"],
            False,
        ),
        (["Lamp", "Broken"], False),
    ],
)
def test_an_example_is_known_by_its_last_turn_and_reply(texts, is_known):
    def example(texts):
        return Example(Dialogue("", [Turn("", text) for text in texts]), len(texts) - 1)

    past = [
        ["Where is it?", "It's late."],
        ["I am [name], hello", "Good to see you, [name]."],
        ["[omitted]", "[name]"],
    ]
    assert (example(texts) in TrainingPairs(map(example, past))) == is_known
