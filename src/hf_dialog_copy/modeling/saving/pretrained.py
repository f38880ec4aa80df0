"""A `PreTrainedModel` whose tokenizer and case bank are saved and loaded with its weights."""

import os
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, Self

from transformers import AutoModel, PreTrainedModel, TokenizersBackend

from ...configuration import DialogConfig
from ...retrieval import CaseBank
from ...retrieval.stale_indexes import note_indexes
from ...retrieval.storage import BANK_FOLDER, load_bank, read_manifest, save_bank
from ...retrieval.watcher import UPDATING, BankWatcher
from ...utils.allowance import Allowance
from .commits import read_whole, staged, writing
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
_PUSH_OPTIONS = signature(upload).parameters.keys() - {"save"}


class PreTrainedModelWithBank(PreTrainedModel):
    config: DialogConfig
    config_class: type[DialogConfig]

    def __init__(self, config: DialogConfig) -> None:
        super().__init__(config)
        self.card_files: dict[str, bytes] = {}
        self.pending_allowance: Allowance | None = None
        self._watcher: BankWatcher | None = None

    def attach(self, tokenizer: TokenizersBackend, case_bank: CaseBank) -> Self:
        """Give a newly made model its tokenizer and cases. `from_pretrained` does this itself."""
        if len(tokenizer) != self.config.vocab_size:
            raise ValueError(
                f"the tokenizer has {len(tokenizer)} words, the model {self.config.vocab_size}"
            )
        self.tokenizer, self.vocabulary = tokenizer, tokenizer.get_vocab()
        self.case_bank = case_bank
        return self

    def current_bank(self) -> CaseBank:
        """`case_bank`, after any changes in the model's folder, and on the model's device."""
        with UPDATING:
            if self._watcher:
                self.case_bank = self._watcher.updated(self.case_bank, self.pending_allowance)
            return self.case_bank.to(self.device)

    def watch(self, folder: Path) -> None:
        """Follow changes to the bank in `folder`, where the model's own has just been saved."""
        saved = folder / BANK_FOLDER
        self._watcher = BankWatcher(saved, read_manifest(saved), self.case_bank)

    @classmethod
    def from_pretrained(cls, name: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """Load the weights, tokenizer and case bank from a folder or the Hub.

        `retriever="bm25"`, or another back end, indexes the cases with that and not the saved one.
        """
        folder = Path(name, kwargs.get("subfolder") or "")
        model, info = read_whole(folder, lambda: cls._load(name, *args, **kwargs))
        model.current_bank()
        return (model, info) if kwargs.get("output_loading_info") else model

    @classmethod
    def _load(
        cls, name: str | os.PathLike[str], *args: Any, retriever: str | None = None, **kwargs: Any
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
            return AutoModel.from_pretrained(name, *args, retriever=retriever, **kwargs)

        with damage_named(name, "weights"):
            loaded: Any = super().from_pretrained(name, *args, **kwargs)
            model, info = loaded
            if info["missing_keys"]:
                raise ValueError(f"they lack {', '.join(sorted(info['missing_keys'])[:3])}")
        with damage_named(name, "case bank"):
            folder, manifest = locate_bank(name, hub)
            bank = load_bank(folder, manifest, model.config, retriever)
        with damage_named(name, "tokenizer"):
            model.attach(TokenizersBackend.from_pretrained(name, **hub), bank)
        if manifest.get("model"):
            with damage_named(name, "files"):
                check_together(folder.parent, manifest["model"], config, model.vocabulary)
        model.card_files = read_card(name, hub)
        if Path(name).is_dir():
            model._watcher = BankWatcher(folder, manifest, bank, retriever)
        return model, info

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: str | os.PathLike[str],
        is_main_process: bool = True,
        push_to_hub: bool = False,
        **kwargs: Any,
    ) -> None:
        """Save the whole model. If that fails, the folder stays as it was."""
        if not is_main_process:
            return
        if not hasattr(self, "tokenizer"):
            raise ValueError("A model is saved with its tokenizer and case bank: call `attach`.")
        target, saving = Path(save_directory), {k: kwargs[k] for k in kwargs.keys() - _PUSH_OPTIONS}
        with writing(target):
            bank = self.current_bank()  # or saving in its own folder could undo an edit
            with staged(target) as folder:
                note_indexes(target, bank.retriever)
                super().save_pretrained(folder, **saving)
                saved = identity(folder, self.vocabulary)
                self.config.digest = saved["digest"]
                write_remote_stub(folder, self)
                self.tokenizer.save_pretrained(folder)
                save_bank(bank, folder / BANK_FOLDER, target / BANK_FOLDER, saved)
                for name, content in ({} if has_other_readme(target) else self.card_files).items():
                    (folder / name).write_bytes(content)
            if self._watcher and self._watcher.folder.parent.resolve() == target.resolve():
                self.watch(target)
        if push_to_hub:
            pushing = {key: kwargs[key] for key in kwargs.keys() & _PUSH_OPTIONS}
            self.push_to_hub(**{"repo_id": target.resolve().name} | pushing)

    def push_to_hub(  # type: ignore[override]
        self, repo_id: str, *, max_shard_size: int | str = "50GB", **options: Any
    ) -> Any:
        """Upload the whole model, with the stock method's `options` and a `subfolder`.

        The case bank holds transcript text. So without `private=False` a new repository is private,
        and a public one is refused.
        """
        save = partial(self.save_pretrained, max_shard_size=max_shard_size)
        return upload(save, repo_id, **options)

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing: a saved folder holds a stub that imports this package, not a copy of it."""
