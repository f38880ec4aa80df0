"""A report as text."""

from collections.abc import Iterator, Mapping

from .scoring import Scores

_HEADINGS = {
    "bleu": "BLEU",
    "rouge1": "ROUGE-1",
    "rougeL": "ROUGE-L",
    "distinct1": "Dist-1",
    "distinct2": "Dist-2",
    "distinct_replies": "Unique",
    "greedy_matching": "GDY",
    "embedding_average": "AVG",
    "vector_extrema": "EXT",
}
SAID = {
    "turns": "Turns with one that the agent went on to say",
    "shown": "Turns with any",
    "first": "First ones that the agent went on to say",
    "text": "The agents' text that they cover",
}


def as_text(report: Scores) -> str:
    parts = [*_for_a_team(report), *_tables(report)]
    seen = f"{report['seen_in_training']:.1f}% of these examples also occur in the training data."
    if report["unseen"] and report["unseen"]["replies"] < report["replies"]:
        return "\n\n".join([*parts, f"{seen} Without them:", *_tables(report["unseen"])])
    return "\n\n".join([*parts, seen])


def _for_a_team(scores: Scores) -> Iterator[str]:
    if said := scores.get("said"):
        rows = {title: [said[name]] for name, title in SAID.items()}
        yield _table(f"Reliable suggestions for {scores['replies']:,} turns", ["%"], rows)
    if typing := scores.get("typing"):
        ways = {"by_word": "word", "by_character": "character"}
        systems = {"model": "This model", "ngram": "An n-gram table"}
        shares = {
            f"{systems[s]}, at each {ways[w]}": list(typing[w][s].values())
            for w in ways
            for s in systems
        }
        yield _table(f"Typing {typing['replies']:,} replies", ["Saved", "Taken"], shares)


def _tables(scores: Scores) -> Iterator[str]:
    names = [name for name in _HEADINGS if name in scores]
    systems = {"This model": scores, "Nearest past reply": scores["baseline"]}
    yield _table(
        f"{scores['replies']:,} replies",
        [_HEADINGS[name] for name in names],
        {system: [row[name] for name in names] for system, row in systems.items()},
    )
    if "vote" in scores:
        yield from _deployment(scores)
    if acts := scores.get("acts"):
        judged = acts["model"], acts["human"]
        rows = {"All": [its["act_accuracy"] for its in judged]} | {
            f"{act} ({count:,})": [its["by_act"][act] for its in judged]
            for act, count in acts["counts"].items()
        }
        yield _table("Act accuracy", ["Model", "Human"], rows)
        yield (
            f"With no act given, the model chooses the true one {acts['predicted']:.1f}% of the "
            f"time (always the commonest: {acts['commonest']:.1f}%)."
        )


def _deployment(scores: Scores) -> Iterator[str]:
    names = ["bleu", "rougeL"]
    headings = [_HEADINGS[name] for name in names]
    systems = {
        "The first suggestion": scores,
        "The best of three": scores["best_of_three"],
        "A vote of 20 cases, with no model": scores["vote"],
    }
    yield _table(
        "Suggestions", headings, {k: [row[n] for n in names] for k, row in systems.items()}
    )
    parts = {f"The most confident {row['share']:.0f}%": row for row in scores["by_confidence"]}
    if reliable := scores["reliable"]:
        parts[f"The reliable {reliable['share']:.0f}%"] = reliable
    rows = {title: [row[name] for name in (*names, "confidence")] for title, row in parts.items()}
    yield _table("Turns answered", [*headings, "Conf."], rows)
    kinds = ", ".join(f"{share:.0f}% {kind}" for kind, share in scores["kinds"].items())
    yield f"First suggestions: {kinds}." + " None is reliable." * (not reliable)


def _table(title: str, headings: list[str], rows: Mapping[str, list[float]]) -> str:
    width = max(map(len, [title, *rows]))
    lines = [title.ljust(width) + "".join(f"{heading:>9}" for heading in headings)]
    lines += [name.ljust(width) + "".join(f"{v:>9.2f}" for v in row) for name, row in rows.items()]
    return "\n".join(lines)
