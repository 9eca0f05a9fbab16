"""A run's statistics in Weights & Biases. Its own environment variables, such as WANDB_MODE, apply."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.utils.errors import WorkbenchError
from workbench.utils.extras import needs_extra

with needs_extra("wandb", "wandb"):
    import wandb


class WandbLog:
    """A resumed run is a new one there. It has the folder's name as its group, and goes on counting iterations."""

    def __init__(self, folder: Path, project: str, record: dict[str, Any]) -> None:
        name = folder.resolve().name
        try:
            self._run = wandb.init(
                project=project, name=name, group=name, dir=folder, config=record, reinit="create_new"
            )
        except wandb.Error as error:
            raise WorkbenchError(
                f"Weights & Biases cannot start: {error} WANDB_MODE=offline needs no account."
            ) from None

    def log(self, iteration: int, statistics: Mapping[str, float]) -> None:
        self._run.log(dict(statistics), step=iteration, commit=True)

    def close(self) -> None:
        self._run.finish()
