"""A comparison's results in Markdown, beside the paper's own figures."""

from collections.abc import Iterable, Iterator
from typing import Any

from .bootstrap import Bootstrap, Estimate
from .definitions import NEAREST, Claim, Paper

Result = dict[str, Any]  # one system's: `steps`, `parts`, and each example's `dialogue` and `seen`
Estimates = dict[str, dict[str, Estimate]]  # by system, then metric


def as_markdown(paper: Paper, results: dict[str, Result]) -> str:
    examples = results[NEAREST]
    subsets = {"test examples": [True] * len(examples["seen"])}
    if paper.shows_unseen and any(examples["seen"]) and not all(examples["seen"]):
        subsets["of them that are not in the training data"] = [not s for s in examples["seen"]]
    sections = []
    for name, is_counted in subsets.items():
        bootstrap = Bootstrap(examples["dialogue"], is_counted)
        estimates = {
            system: {m: bootstrap.estimate(m, result["parts"][m]) for m in paper.metrics}
            for system, result in results.items()
        }
        sections += [
            f"On {sum(is_counted):,} {name}, with 95% intervals over dialogues:",
            _scores(paper, results, estimates),
            _claims(paper, estimates),
        ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _scores(paper: Paper, results: dict[str, Result], estimates: Estimates) -> str:
    width = len(paper.metrics)
    rows = [["System", "Steps", *paper.metrics, *(f"Paper, {corpus}" for corpus in paper.corpora)]]
    for name, result in results.items():
        system = paper.systems.get(name)
        figures = [f"{v:g}" if v else "-" for v in system.published] if system else []
        rows.append(
            [
                system.title if system else "Nearest past reply",
                f"{result['steps']:,}" if system else "",
                *(_cell(estimate) for estimate in estimates[name].values()),
                *(", ".join(figures[n * width :][:width]) for n in range(len(paper.corpora))),
            ]
        )
    return _markdown(rows)


def _claims(paper: Paper, estimates: Estimates) -> str:
    rows = [
        [title * (number == 0), *row]
        for title, claims in paper.claims.items()
        for number, row in enumerate(_tested(claims, estimates))
    ]
    return _markdown([["Claim", "Difference", "Measured", "Verdict"], *rows]) if rows else ""


def _tested(claims: Iterable[Claim], estimates: Estimates) -> Iterator[list[str]]:
    for metric, better, worse in claims:
        if better in estimates and worse in estimates:
            gain = estimates[better][metric].minus(estimates[worse][metric])
            low, high = gain.interval
            verdict = "holds" if low > 0 else "reversed" if high < 0 else "no clear difference"
            yield [f"{metric}: `{better}` - `{worse}`", _cell(gain, "+"), verdict]


def _cell(estimate: Estimate, sign: str = "") -> str:
    low, high = estimate.interval
    return f"{estimate.value:{sign}.1f} ({low:{sign}.1f}, {high:{sign}.1f})"


def _markdown(rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]])
