"""Print what was understood of some data, as canonical JSON Lines."""

import json
from argparse import ArgumentParser, Namespace

from ..dataset_scripts import Corpus, ReadOptions, read_corpus
from ..dialogue import Dialogue
from ..utils.errors import InputError
from ..utils.memory import gc_disabled
from ..utils.progress import logger
from .flags import add_data_arguments, add_phrase_arguments, from_flags


def add_arguments(parser: ArgumentParser) -> None:
    add_data_arguments(parser)
    parser.add_argument("--split", metavar="NAME", help="where DATA has several (default: train)")
    parser.add_argument("--blank", action="store_true", help="as training would store them")
    add_phrase_arguments(parser)


def run(args: Namespace) -> None:
    if (args.public or args.private) and not args.blank:
        raise InputError("--public and --private say what to blank: pass --blank too.")
    corpus = read_corpus(args.data, from_flags(ReadOptions, args), args.split)
    logger.info(corpus.summary())
    dialogues = _as_stored(corpus, args) if args.blank else corpus.dialogues
    for dialogue in dialogues:
        print(json.dumps(dialogue.to_dict(), ensure_ascii=False))


@gc_disabled()
def _as_stored(corpus: Corpus, args: Namespace) -> list[Dialogue]:
    from ..configuration import DialogConfig
    from ..privacy import Declared, Policy, privacy_report
    from ..store.ingest import ingest, model_roles

    declared = Declared.read(args.public, args.private)
    config = DialogConfig(roles=model_roles(corpus.dialogues, corpus.reply_role, privacy=True))
    data = ingest(corpus.dialogues, corpus.reply_role, config, policy=Policy().declaring(declared))
    assert data.policy
    logger.info("\n".join(privacy_report((dialogue.private for dialogue in data.new), data.policy)))
    return [entry.dialogue for entry in data.entries]
