from .presets import PRESETS
from .run import train
from .settings import TrainSettings

__all__ = ["PRESETS", "TrainSettings", "train"]
