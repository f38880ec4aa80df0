"""Opens folders of formats 1 and 2 as format 3. No other module knows of them.

Their rows go into a store in memory, so opening writes nothing. The next save writes that out.
"""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from ..configuration import FORMAT_VERSION, DialogConfig
from ..dialogue import Answer, Dialogue, Turn, examples_of
from ..privacy import Policy, Redactor
from ..utils.extras import require
from .answers import answer_key
from .arrays import Arrays, Layout, layout_of, pack
from .database import STORE_FILE, Store
from .entries import NUMBERED, Entry, SentReply, dialogue_of, keyed, short_digest
from .ingest import ingest
from .marks import mark_of, starts_of
from .merging import Fork
from .policy import terms_of, with_terms
from .schema import ANSWERS, CONVERSATIONS, EVENTS
from .transaction import ModelInfo, Row

Manifest = dict[str, Any]
_PENDING, _LOG = "pending", "feedback.jsonl"
_CONTEXT_TURNS = 12  # that were searched, and kept with a sent reply


def is_old(manifest: Manifest) -> bool:
    return "id" not in manifest


def migrate_config(config: DialogConfig) -> None:
    """Format 1 came before today's privacy rules, and only retraining cleans its weights."""
    config.may_hold_details |= config.format_version == 1
    config.format_version = FORMAT_VERSION


def migrated(folder: Path, manifest: Manifest, config: dict[str, Any]) -> tuple[Manifest, Store]:
    """The bank in `folder` as a manifest of today and a store. `config` is its model's."""
    files, digest = folder / manifest["version"], (manifest.get("model") or {}).get("digest")
    model = ModelInfo(config["roles"], config["privacy"], digest)
    saved, role = _json_lines(files / "dialogues.jsonl"), model.roles[0]
    dialogues = list(map(dialogue_of, saved))
    cases = [sum(1 for _ in examples_of(dialogue, role)) for dialogue in dialogues]
    if sum(cases) != manifest["cases"]:
        raise ValueError("dialogues.jsonl does not hold the cases that were indexed")
    arrays = _arrays(files, manifest)
    layout: Layout = layout_of(arrays)
    packed = dict(zip(map(_text, dialogues), pack(arrays, layout, cases), strict=True))

    waiting = _pending(folder, saved, model)
    events = _events(folder.parent / _LOG, model.privacy)
    entries = [_entry(record, model.privacy, events) for record in (*saved, *waiting)]
    policy = _policy(files, manifest, waiting) if model.privacy else None
    if model.privacy and config["format_version"] == 1:
        entries, policy = _blanked(entries, model.config, policy)
    elif model.privacy and not policy:
        policy = Redactor(dialogues, role).policy
    entries = keyed(with_terms(_joined(entries, role), terms_of(policy)))

    store, _ = Fork.of_entries(model._replace(layout=layout), entries, policy)
    with store.writing() as db:
        unchanged = ((entry.key, packed.get(_text(entry.dialogue))) for entry in entries)
        db.put_arrays(CONVERSATIONS, {key: data for key, data in unchanged if data is not None})
        db.put_rows(ANSWERS, list(_answers(files, manifest)))
        db.put_rows(EVENTS, [Row(key, 0, event) for key, event in events.items()])
    store.upstream = Store(folder / STORE_FILE)  # where the folder's first edit will be
    return manifest | {
        "id": "",
        "model": manifest.get("model"),
        "index": _index(dialogues, role),
    }, store


def remove_old_files(folder: Path) -> None:
    """Once the bank's `folder` has a store that holds what they did."""
    shutil.rmtree(folder / _PENDING, ignore_errors=True)
    (folder.parent / _LOG).unlink(missing_ok=True)


def _json_lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def _has(manifest: Manifest, name: str) -> bool:
    return f"{manifest['version']}/{name}" in manifest["files"]


def _text(dialogue: Dialogue) -> tuple[object, ...]:
    return tuple(dialogue.turns)


def _arrays(files: Path, manifest: Manifest) -> Arrays:
    """Those that are slow to work out again."""
    arrays = load_file(files / "views.safetensors") if _has(manifest, "views.safetensors") else {}
    arrays = {k: v for k, v in arrays.items() if k not in ("meaning.mapping", "meaning.centre")}
    if _has(manifest, "index.faiss") and find_spec("faiss"):  # another back end may be asked for
        faiss = require("faiss", "faiss-cpu")
        index = faiss.deserialize_index(np.fromfile(files / "index.faiss", np.uint8))
        arrays["faiss"] = index.reconstruct_n(0, index.ntotal)
    return arrays


def _pending(folder: Path, saved: list[dict[str, Any]], model: ModelInfo) -> list[dict[str, Any]]:
    """The sent replies that waited for the next save, less any that were for another model."""
    held, waiting = {record["id"] for record in saved}, list[dict[str, Any]]()
    latest = max((record.get("edition", 0) for record in saved), default=0)
    for file in sorted((folder / _PENDING).glob("*.json")):
        record = json.loads(file.read_bytes())
        is_blanked = "public" in record or not model.privacy
        if is_blanked and set(model.roles).issuperset(record["roles"]) and record["id"] not in held:
            held.add(record["id"])
            waiting.append(record | {"edition": latest + 1 + len(waiting), "is_sent": True})
    return waiting


def _events(log: Path, privacy: bool) -> dict[str, dict[str, Any]]:
    events: dict[str, dict[str, Any]] = {}
    for line in log.read_bytes().splitlines() if log.exists() else ():
        with suppress(ValueError):  # a crash cut it short, before it was acknowledged
            event = json.loads(line)
            event["time"] = datetime.fromisoformat(event["time"]).timestamp()
            events.setdefault(_digest_of(event.pop("case"), privacy), event)
    return events


def _digest_of(shown_id: str, privacy: bool) -> str:
    """With privacy on, a stored id is a digest already."""
    return shown_id if privacy else short_digest(shown_id)


def _entry(record: dict[str, Any], privacy: bool, events: dict[str, Any]) -> Entry:
    dialogue, edition = dialogue_of(record), record.get("edition", 0)
    name, _, suffix = dialogue.id.rpartition(".")
    is_named = not (suffix and (name if privacy else name.startswith("unnamed-")))
    its_id = _digest_of(dialogue.id, privacy) if is_named else NUMBERED + _digest_of(name, privacy)
    salt, *digests = record.get("customer") or [""]
    mark = mark_of(dialogue.turns)  # which is that of its original, unless it has blanks
    customer = tuple(f"{salt}:{digest}" for digest in digests)
    entry = Entry(dialogue, record["fingerprint"], mark, (its_id,), is_named, customer)
    if record.get("is_sent") or its_id in events:
        reply = SentReply(its_id, len(dialogue.turns) - 1, mark, edition)
        return entry._replace(origin="sent", is_named=False, replies=(reply,))
    return entry._replace(origin="added", added_at=edition) if edition else entry


def _joined(entries: Sequence[Entry], role: str) -> list[Entry]:
    """Each sent reply was a conversation of its own, with the earlier ones as its context."""
    joined: dict[int, Entry] = {}
    by_ending: dict[tuple[object, ...], list[int]] = defaultdict(list)  # its last two turns

    def is_particular(said: list[tuple[str, str]]) -> bool:
        starts = starts_of([Turn(*turn) for turn in said], role)
        return any(start.is_particular for start in starts.values())

    def continued(said: list[tuple[str, str]]) -> tuple[int, int] | None:
        """The place of the conversation that this goes on from, and the turns that they share."""
        for count in range(len(said) - 1, 1, -1):
            for place in by_ending[tuple(said[count - 2 : count])]:
                turns = [t[:2] for t in joined[place].dialogue.turns] if place in joined else []
                is_whole = len(turns) == count or len(said) > _CONTEXT_TURNS  # or it was cut
                # Salted digests cannot be compared, and a mere greeting may be another customer's.
                is_theirs = turns and (not joined[place].customer or is_particular(said[:count]))
                if is_whole and is_theirs and turns[-count:] == said[:count]:
                    return place, count
        return None

    for place, entry in enumerate(entries):
        said = [turn[:2] for turn in entry.dialogue.turns] if entry.replies else []
        if found := continued(said):
            earlier = joined.pop(found[0])
            turns = [*earlier.dialogue.turns, *entry.dialogue.turns[found[1] :]]
            entry = entry._replace(
                dialogue=earlier.dialogue._replace(turns=turns),
                ids=(*earlier.ids, *entry.ids),
                customer=(*earlier.customer, *entry.customer),
                replies=(*earlier.replies, entry.replies[0]._replace(position=len(turns) - 1)),
            )
        joined[place] = entry
        by_ending[tuple(said[-2:])].append(place)
    return list(joined.values())


def _policy(files: Path, manifest: Manifest, waiting: list[dict[str, Any]]) -> Policy | None:
    if not _has(manifest, "privacy.json"):
        return None
    saved = json.loads((files / "privacy.json").read_bytes())
    for name in "languages", "words", "terms":
        added = (text for record in waiting for text in record["public"][name])
        saved[name] = list(dict.fromkeys([*(saved.get(name) or ()), *added]))
    for name in "public", "private":
        old = saved[name]
        saved[name] = [
            f"{length}:{old['salt']}:{digest}"
            for digest in old.get("digests", ())
            for length in old["lengths"]
        ]
    return Policy.from_dict(saved)


def _blanked(
    entries: list[Entry], config: DialogConfig, policy: Policy | None
) -> tuple[list[Entry], Policy | None]:
    """By today's rules. Whatever an earlier policy learnt from their unblanked text is dropped."""
    declared = Policy(public=policy.public, private=policy.private) if policy else None
    data = ingest([entry.dialogue for entry in entries], config.reply_role, config, policy=declared)
    return [
        old._replace(
            dialogue=new.dialogue._replace(id=old.dialogue.id),
            customer=(*old.customer, *new.customer),
        )
        for old, new in zip(entries, data.entries, strict=True)
    ], data.policy


def _answers(files: Path, manifest: Manifest) -> Iterator[Row]:
    if _has(manifest, "approved.json"):
        for record in json.loads((files / "approved.json").read_bytes()):
            answer = Answer.from_dict(record)._replace(version=1)
            yield Row(answer_key(answer.id), 0, answer._asdict())


def _index(dialogues: Sequence[Dialogue], role: str) -> str:
    """The name that a search server's index of them had."""
    digest = sha256()
    for case in (case for dialogue in dialogues for case in examples_of(dialogue, role)):
        context = case.context(_CONTEXT_TURNS)
        digest.update(("\0".join(turn.content for turn in context) + "\0\0").encode())
    return f"dialog-copy-v1-{digest.hexdigest()[:32]}"
