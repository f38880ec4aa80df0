"""HRG's Figure 3: the expression vectors of human replies, by act."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from ..dialogue import Turn
from ..modeling import HRGModel

_MAX_REPLIES, _BATCH_SIZE = 2000, 256


def plot_expressions(model: HRGModel, replies: Sequence[Turn], file: Path) -> None:
    replies = [reply for reply in replies if reply.act in model.config.acts][:_MAX_REPLIES]
    if len(replies) < 3:
        return
    texts = [reply.content for reply in replies]
    batches = (texts[start : start + _BATCH_SIZE] for start in range(0, len(texts), _BATCH_SIZE))
    vectors = torch.cat(list(map(model.expressions, batches))).float().cpu().numpy()
    points = TSNE(perplexity=min(30, len(texts) - 1), random_state=0).fit_transform(vectors)
    sizes = 4 + np.array(list(map(len, texts))).clip(max=300) / 6

    figure = Figure(figsize=(6.5, 5), layout="constrained")
    axes = figure.subplots()
    for act in model.config.acts:
        its = np.array([reply.act == act for reply in replies])
        label = act.replace("$", r"\$")  # not mathematics
        axes.scatter(
            points[its, 0], points[its, 1], sizes[its], label=label, alpha=0.6, linewidths=0
        )
    axes.set_title("Expression vectors by act (t-SNE); a larger dot is a longer reply")
    axes.set_axis_off()
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(file, dpi=110, metadata={"Software": None})
