import csv
import json
import re
from itertools import cycle

import numpy as np
import openpyxl
import pytest
from conftest import WORDINGS, assistant, tiny_model, user, write_jsonl

from hf_dialog_copy.papers import PAPERS
from hf_dialog_copy.papers.bootstrap import Bootstrap
from hf_dialog_copy.papers.ratings import fleiss_kappa
from hf_dialog_copy.papers.table import as_markdown
from hf_dialog_copy.sample import sample_chats


def with_acts(count):
    return [
        {
            "messages": [
                user(f"About my {item} {n % 7}"),
                assistant(texts[n % 3].format(item)) | {"act": act},
            ]
        }
        for n in range(count)
        for item in ("lamp", "kettle")
        for act, texts in WORDINGS.items()
    ]


def test_a_comparison_resumes_and_agrees_with_evaluate(cli, refusal, chats_file, tmp_path):
    test, output = write_jsonl(tmp_path / "t.jsonl", sample_chats(12, seed=4)), tmp_path / "out"
    command = "compare", "ccn", chats_file, "--test", test, "--output", output, "--max-steps"
    first = cli(*command, 6, "--only", "pgn").out
    weights = (output / "pgn" / "model.safetensors").stat().st_mtime_ns
    table = cli(*command, 6, "--only", "pgn", "s2s-attention").out
    assert (output / "pgn" / "model.safetensors").stat().st_mtime_ns == weights
    assert table == (output / "table.md").read_text()
    assert ("Copying beats" in first, "Copying beats" in table) == (False, True)

    scores = json.loads(cli("evaluate", output / "pgn", test, "--json").out)
    for title, expected in (("PGN", scores), ("Nearest past reply", scores["baseline"])):
        [row] = (line for line in table.splitlines() if line.startswith(f"| {title} |"))
        values = [float(value) for value in re.findall(r"([\d.]+) \(", row)]
        assert values == pytest.approx(
            [expected[m] for m in ("rouge1", "rougeL", "bleu")], abs=0.06
        )
    assert "| PGN | 6 |" in table
    assert "37.03, 34.25, 18.75 | 29.78, 24.06, 14.37" in table
    assert "other settings" in refusal(*command, 7)
    assert "Known: lstm" in refusal(*command, 6, "--only", "gpt")


def test_hrgs_comparison_has_every_row_both_subsets_and_the_figure(cli, tmp_path):
    write_jsonl(tmp_path / "train.jsonl", with_acts(8))
    new = {"messages": [user("About my sofa"), assistant("Which one?") | {"act": "question"}]}
    write_jsonl(tmp_path / "test.jsonl", [*with_acts(1), new])
    output = tmp_path.parent / "hrg-comparison"
    table = cli("compare", "hrg", tmp_path, "--output", output, "--max-steps", 2).out
    assert all(table.count(f"| {s.title} | 2 |") == 2 for s in PAPERS["hrg"].systems.values())
    assert "On 7 test examples" in table
    assert (output / "expressions.png").read_bytes().startswith(b"\x89PNG")


def test_a_comparison_never_tests_on_its_training_file(refusal, chats_file, tmp_path):
    command = "compare", "ccn", chats_file, "--output", tmp_path / "out", "--max-steps", 1
    assert "--test" in refusal(*command)


def test_intervals_count_dialogues_not_examples():
    values = np.random.default_rng(0).normal(50, 10, 400)
    once = Bootstrap(range(400), [True] * 400).estimate("AVG", [[v, 1] for v in values])
    repeated = Bootstrap(np.arange(400).repeat(5), [True] * 2000)
    tenfold = repeated.estimate("AVG", [[v, 1] for v in values.repeat(5)])
    assert once.value == pytest.approx(values.mean())
    assert tenfold.interval == pytest.approx(once.interval)
    assert np.ptp(once.interval) == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)


@pytest.mark.parametrize(
    ("gain", "verdict"), [(1, "holds"), (0, "no clear difference"), (-1, "reversed")]
)
def test_a_claim_is_judged_on_paired_differences(gain, verdict):
    def result(shift):
        parts = [[10 * n + shift, 1] for n in range(9)]
        return {"steps": 1, "parts": dict.fromkeys(PAPERS["hrg"].metrics, parts)}

    examples = {"dialogue": list(range(9)), "seen": [False] * 9}
    results = {"nearest": result(0) | examples, "hrg": result(gain), "kgcvae": result(0)}
    assert f"({gain:+.1f}, {gain:+.1f}) | {verdict} |" in as_markdown(PAPERS["hrg"], results)


def test_fleiss_kappa_worked_by_hand():
    # Pairs that agree: (3 + 1 + 3 + 1) / 12. By chance: 0.5. So (2/3 - 1/2) / (1/2).
    assert fleiss_kappa(np.array([[0, 0, 0], [0, 0, 1], [1, 1, 1], [0, 1, 1]])) == pytest.approx(
        1 / 3
    )
    assert fleiss_kappa(np.array([[2, 2], [2, 2]])) is fleiss_kappa(np.array([[0], [1]])) is None


@pytest.fixture
def exported(cli, tmp_path):
    """The folder of an export, and its sheet's rows. One model always replies with a formula."""
    copier = tiny_model()
    copier.cross_copy.alpha.bias.data.fill_(-30)
    copier.cross_copy.beta.bias.data.fill_(-30)
    copier.save_pretrained(tmp_path / "copier")
    tiny_model("bytenet").save_pretrained(tmp_path / "other")
    chats = [{"messages": [user("=" * (9 + n)), assistant("thanks")]} for n in range(30)]
    data, folder = write_jsonl(tmp_path / "chats.jsonl", chats), tmp_path / "ratings"
    cli("ratings", "export", data, tmp_path / "copier", tmp_path / "other", "--output", folder)
    return folder, list(openpyxl.load_workbook(folder / "sheet.xlsx").active.rows)


def filled(rows, file, rate):
    """Rated by rule, sorted as a rater might, and saved as `file`'s suffix says."""
    header, *body = ([cell.value for cell in row] for row in rows)
    table = [header, *sorted([*row[:3], *rate(row[2] or "")] for row in body)]
    if file.suffix == ".csv":
        with file.open("w", encoding="utf-8-sig", newline="") as text:
            csv.writer(text, delimiter=";").writerows(table)
    else:
        book = openpyxl.Workbook()
        for row in table:
            book.active.append([row[0], "", "", *row[3:]])
        book.save(file)
    return file


def test_a_sheet_is_blind_and_shuffled_and_its_cells_are_text(exported):
    _, rows = exported
    assert [cell.value for cell in rows[0]] == [
        "Item",
        "Conversation",
        "Reply",
        "Relevance",
        "Fluency",
    ]
    assert len(rows) == 61
    assert not any(
        name in str(c.value) for row in rows for c in row for name in ("copier", "other")
    )
    firsts = [(row[2].value or "").startswith("==") for row in rows[1::2]]
    assert 0 < sum(firsts) < 30
    assert {cell.data_type for row in rows for cell in row[:3] if cell.value} == {"s"}


def test_filled_sheets_give_each_models_means_and_kappa(cli, exported, tmp_path):
    folder, rows = exported
    sheets = [
        filled(rows, tmp_path / "a.xlsx", lambda reply: (2, 1) if "==" in reply else (0, 0)),
        filled(rows, tmp_path / "b.csv", lambda reply: (1, "1.0") if "==" in reply else (0, 2)),
    ]
    summary = json.loads(cli("ratings", "read", folder / "key.json", *sheets, "--json").out)
    assert summary[str(tmp_path / "copier")] == {
        "Relevance": {"mean": 1.5, "kappa": -1},
        "Fluency": {"mean": 1, "kappa": None},
    }
    assert summary[str(tmp_path / "other")]["Relevance"]["mean"] == 0
    assert "mean 1.50, kappa -1.00" in cli("ratings", "read", folder / "key.json", *sheets).out


def test_a_rating_counts_however_its_number_is_typed(cli, exported, tmp_path):
    folder, rows = exported
    spellings = cycle(["2", "+2", " 2 ", "2.00", "2,0", "2E+00", "\N{FULLWIDTH DIGIT TWO}"])
    sheet = filled(rows, tmp_path / "a.csv", lambda _: (next(spellings), 0))
    summary = json.loads(cli("ratings", "read", folder / "key.json", sheet, "--json").out)
    assert [scales["Relevance"]["mean"] for scales in summary.values()] == [2, 2]


@pytest.mark.parametrize(
    ("kept", "ratings", "message"),
    [
        (61, (3, 1), "Relevance is '3'"),
        (61, ("1,5", 1), "Relevance is '1,5'"),
        (61, (1, None), "Fluency is empty"),
        (60, (1, 1), "lacks 1 of"),
    ],
)
def test_a_badly_filled_sheet_is_named(refusal, exported, tmp_path, kept, ratings, message):
    folder, rows = exported
    sheet = filled(rows[:kept], tmp_path / "a.xlsx", lambda _: ratings)
    assert re.search(rf"a\.xlsx.*{message}", refusal("ratings", "read", folder / "key.json", sheet))
