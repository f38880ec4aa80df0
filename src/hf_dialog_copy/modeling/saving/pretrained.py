"""A `PreTrainedModel` whose tokenizer and case bank are saved and loaded with its weights."""

import os
from collections.abc import Sequence
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, Self

from transformers import AutoModel, PreTrainedModel, TokenizersBackend

from ...configuration import DialogConfig
from ...dialogue import Example
from ...retrieval import CaseBank, indexer
from ...retrieval.follower import BankFollower
from ...retrieval.storage import BANK_FOLDER, load_encoders, open_store
from ...store import Store
from ...store.arrays import Arrays
from ...store.database import STORE_FILE
from ...store.migration import migrate_config
from ...utils.devices import NO_HUB_KERNELS
from ...utils.errors import InputError
from ...utils.progress import logger
from .bank import save_bank
from .commits import read_whole, writing
from .folder import (
    check_together,
    damage_named,
    has_other_readme,
    identity,
    locate_bank,
    read_card,
    write_remote_stub,
)
from .hub import upload

_HUB_OPTIONS = (
    "cache_dir",
    "force_download",
    "local_files_only",
    "proxies",
    "revision",
    "subfolder",
    "token",
)
_MAY_HOLD_DETAILS = (
    "was trained before today's privacy rules, so its vocabulary and weights can hold customers' "
    "details. Train it again from the transcripts, without --from, before you share it."
)
_PUSH_OPTIONS = signature(upload).parameters.keys() - {"save"}


class PreTrainedModelWithBank(PreTrainedModel):
    config: DialogConfig
    config_class: type[DialogConfig]
    follower: BankFollower

    def __init__(self, config: DialogConfig) -> None:
        super().__init__(config)
        self.card_files: dict[str, bytes] = {}

    def attach(self, tokenizer: TokenizersBackend, case_bank: CaseBank) -> Self:
        """Give a newly made model its tokenizer and cases. `from_pretrained` does this itself."""
        if len(tokenizer) != self.config.vocab_size:
            raise ValueError(
                f"the tokenizer has {len(tokenizer)} words, the model {self.config.vocab_size}"
            )
        self.tokenizer, self.vocabulary = tokenizer, tokenizer.get_vocab()
        self.case_bank = case_bank
        return self

    @property
    def case_bank(self) -> CaseBank:
        """The snapshot of its cases that it last used."""
        return self.follower.bank if self.follower.is_loaded else self.current_bank()

    @case_bank.setter
    def case_bank(self, bank: CaseBank) -> None:
        self.follower = BankFollower(bank)

    def current_bank(self) -> CaseBank:
        """A snapshot of the cases as they are now, on the model's device."""
        return self.follower.current(self.states_of).to(self.device)

    def states_of(self, cases: Sequence[Example]) -> Arrays:
        """The network's own view of these cases."""
        raise NotImplementedError

    def follow(self, folder: Path) -> None:
        """Take its cases from `folder` from now on, where it has just been saved."""
        self.follower = BankFollower(self.follower.bank, Store(folder / BANK_FOLDER / STORE_FILE))

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """Load the weights, tokenizer and case bank from a folder or the Hub.

        `retriever="bm25"`, or another back end, indexes the cases with that and not the saved one.
        With `lazy_cases=True`, they are read only once a reply needs them.
        """
        folder = Path(name, kwargs.get("subfolder") or "")
        model, info = read_whole(folder, lambda: cls._load(name, *args, **kwargs))
        if model.config.may_hold_details:
            logger.warning(f"{name} {_MAY_HOLD_DETAILS}")
        return (model, info) if kwargs.get("output_loading_info") else model

    @classmethod
    def _load(
        cls,
        name: str | os.PathLike[str],
        *args: Any,
        retriever: str | None = None,
        lazy_cases: bool = False,
        **kwargs: Any,
    ) -> tuple[Any, dict[str, Any]]:
        hub = {key: kwargs[key] for key in _HUB_OPTIONS if kwargs.get(key) is not None}
        kwargs["output_loading_info"] = True
        with damage_named(name, "config"):
            config = cls.config_class.get_config_dict(name, **hub)[0]
        given = kwargs.get("config")
        # The Auto classes read the config before they call this, and a save may come in between.
        is_read = isinstance(given, DialogConfig) and given.name_or_path == os.fspath(name)
        if is_read and kwargs["config"].digest != config.get("digest"):
            kwargs = {key: kwargs[key] for key in kwargs.keys() - {"config", "_from_auto"}}
            return AutoModel.from_pretrained(
                name, *args, retriever=retriever, lazy_cases=lazy_cases, **kwargs
            )

        with damage_named(name, "weights"):
            loaded: Any = super().from_pretrained(name, *args, **NO_HUB_KERNELS | kwargs)
            model, info = loaded
            if info["missing_keys"]:
                raise ValueError(f"they lack {', '.join(sorted(info['missing_keys'])[:3])}")
        with damage_named(name, "case bank"):
            folder, manifest = locate_bank(name, hub)
            manifest, store = open_store(folder, manifest)
            migrate_config(model.config)
            layout = store.status().model.layout or {}
            bank = load_encoders(folder, manifest, model.config, layout, not retriever)
        with damage_named(name, "tokenizer"):
            model.attach(TokenizersBackend.from_pretrained(name, **hub), bank)
        if manifest.get("model"):
            with damage_named(name, "files"):
                check_together(folder.parent, manifest["model"], config, model.vocabulary)
        model.card_files = read_card(name, hub)
        with damage_named(name, "case bank"):
            model.follower = BankFollower(bank, store)
            if model.follower.model.bank != manifest["id"]:
                raise ValueError("it was saved again meanwhile")
            if retriever or not lazy_cases:
                bank = model.current_bank()
            if retriever and (retriever, manifest["retriever"]) != ("bm25", "bm25"):
                model.follower.reindex(
                    bank if retriever == "bm25" else bank.indexed(indexer(retriever))
                )
        return model, info

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: str | os.PathLike[str],
        is_main_process: bool = True,
        push_to_hub: bool = False,
        **kwargs: Any,
    ) -> None:
        """Save the whole model. If that fails, the folder stays as it was.

        What people have put in that folder stays: added cases, sent replies, answers and erasures.
        """
        if not is_main_process:
            return
        target = Path(save_directory)
        self._save(target, **{name: kwargs[name] for name in kwargs.keys() - _PUSH_OPTIONS})
        if push_to_hub:
            pushing = {key: kwargs[key] for key in kwargs.keys() & _PUSH_OPTIONS}
            self.push_to_hub(**{"repo_id": target.resolve().name} | pushing)

    def _save(self, target: Path, events: bool = True, **options: Any) -> None:
        if not hasattr(self, "tokenizer"):
            raise ValueError("A model is saved with its tokenizer and case bank: call `attach`.")

        def save_model(folder: Path) -> dict[str, Any]:
            PreTrainedModel.save_pretrained(self, folder, **options)
            saved = identity(folder, self.vocabulary)
            self.config.digest = saved["digest"]
            write_remote_stub(folder, self)
            self.tokenizer.save_pretrained(folder)
            for name, content in ({} if has_other_readme(target) else self.card_files).items():
                (folder / name).write_bytes(content)
            return saved

        with writing(target):
            save_bank(self.follower, self.states_of, target, save_model, events)
            source = self.follower.store.source
            if source and source.parents[1].resolve() == target.resolve():
                self.follow(target)

    def push_to_hub(  # type: ignore[override]
        self, repo_id: str, *, max_shard_size: int | str = "50GB", **options: Any
    ) -> Any:
        """Upload the whole model, with the stock method's `options` and a `subfolder`.

        The case bank holds transcript text. So without `private=False` a new repository is private,
        and a public one is refused. After an erasure, `squash_history` must say whether to delete
        the repository's earlier commits, which still hold the erased text.
        """
        if self.config.may_hold_details and options.get("private") is False:
            raise InputError(f"Nothing was uploaded. This model {_MAY_HOLD_DETAILS}")
        save = partial(self._save, events=False, max_shard_size=max_shard_size)
        return upload(save, repo_id, **options)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing: a saved folder holds a stub that imports this package, not a copy of it."""
