"""flan-t5-small, fine-tuned for a number of minutes."""

import random
import time
from collections.abc import Iterator, Sequence

import torch
from conversations import Exchange, as_text
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, set_seed

from hf_dialog_copy.training.budget import warmup_and_decay
from hf_dialog_copy.utils.precision import is_bfloat16_fast

FLAN_T5 = "google/flan-t5-small"
_LEARNING_RATE, _BATCH_SIZE = 1e-3, 16
_CONTEXT_TOKENS = 96  # the latest: longer inputs would leave it fewer steps


class FineTuned:
    def __init__(self, train: Sequence[Exchange], minutes: float) -> None:
        set_seed(0)
        self.tokenizer = AutoTokenizer.from_pretrained(FLAN_T5, truncation_side="left")
        self.model = AutoModelForSeq2SeqLM.from_pretrained(FLAN_T5, dtype=torch.float32)
        self.precision = torch.autocast("cpu", enabled=is_bfloat16_fast("cpu"))
        self.steps = 0
        optimizer = torch.optim.AdamW(self.model.parameters(), fused=True)
        started = time.monotonic()
        for batch in _batches(train):  # without dropout, as no example comes twice
            progress = (time.monotonic() - started) / (60 * minutes)
            if progress >= 1:
                break
            optimizer.param_groups[0]["lr"] = _LEARNING_RATE * warmup_and_decay(progress, 0)
            replies = self.tokenizer([e.reply for e in batch], padding=True, return_tensors="pt")
            labels = replies.input_ids.masked_fill(replies.attention_mask == 0, -100)
            with self.precision:
                loss = self.model(**self._inputs(batch), labels=labels).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            self.steps += 1

    def replies(self, exchanges: Sequence[Exchange]) -> Iterator[str]:
        for start in range(0, len(exchanges), 32):
            with self.precision:
                ids = self.model.generate(
                    **self._inputs(exchanges[start : start + 32]), max_new_tokens=64
                )
            yield from self.tokenizer.decode(ids, skip_special_tokens=True)

    def _inputs(self, batch: Sequence[Exchange]) -> dict[str, torch.Tensor]:
        texts = [as_text(exchange.chat) for exchange in batch]
        return self.tokenizer(
            texts, padding=True, truncation=True, max_length=_CONTEXT_TOKENS, return_tensors="pt"
        )


def _batches(exchanges: Sequence[Exchange]) -> Iterator[list[Exchange]]:
    """Shuffled batches of like length, so that little work goes to padding."""

    def lengths(exchange: Exchange) -> tuple[int, int]:
        return min(len(as_text(exchange.chat)) // 100, 4), len(exchange.reply) // 25

    while True:
        ordered = sorted(random.sample(exchanges, len(exchanges)), key=lengths)
        starts = range(0, len(ordered), _BATCH_SIZE)
        yield from (ordered[n : n + _BATCH_SIZE] for n in random.sample(starts, len(starts)))
