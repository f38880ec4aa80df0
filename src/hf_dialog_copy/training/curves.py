"""The training curves, as a picture for the model card."""

from io import BytesIO

from matplotlib.figure import Figure


def curves(history: list[dict[str, float]]) -> bytes:
    figure = Figure(figsize=(6, 3), layout="constrained")
    axes = figure.subplots()
    for key, label, style in (("loss", "Training", "-"), ("eval_loss", "Validation", "o")):
        points = [entry for entry in history if key in entry]
        axes.plot([p["step"] for p in points], [p[key] for p in points], style, label=label)
    axes.set(xlabel="Step", ylabel="Loss, in nats a word", xlim=0, ylim=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(picture := BytesIO(), format="png", dpi=120, metadata={"Software": None})
    return picture.getvalue()
