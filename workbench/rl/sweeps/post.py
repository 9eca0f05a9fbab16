"""How the ranks of a sweep talk to each other."""

import os
import pickle
from datetime import timedelta
from itertools import count
from typing import Any

from torch import distributed

from workbench.rl.training import ranks
from workbench.utils.errors import ConfigError

# The ranks wait for each other at the sweep's end, which they may reach far apart.
_PATIENCE = timedelta(days=20)
# The store refuses values of more than 8 MiB.
_PIECE = 2**22
_EXCHANGES = count()


class Post:
    """Passes values through torchrun's key-value store. A process group would make rsl_rl pool the normalisers."""

    def __init__(self) -> None:
        if distributed.is_initialized():
            raise ConfigError("A sweep cannot run inside a process group, where its runs would share their statistics.")
        self._store = next(distributed.rendezvous("env://", timeout=_PATIENCE))[0] if ranks.count() > 1 else None

    def exchange(self, value: Any) -> list[Any]:
        """Every rank's `value`, once all have given theirs."""
        if self._store is None:
            return [value]
        key = f"workbench/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}/{next(_EXCHANGES)}"
        data, store = pickle.dumps(value), self._store
        for number, start in enumerate(starts := range(0, len(data), _PIECE)):
            store.set(f"{key}/{ranks.own()}/{number}", data[start : start + _PIECE])
        store.set(f"{key}/{ranks.own()}", str(len(starts)))
        counts = [int(store.get(f"{key}/{rank}")) for rank in range(ranks.count())]
        pieces = ([store.get(f"{key}/{rank}/{number}") for number in range(own)] for rank, own in enumerate(counts))
        return [pickle.loads(b"".join(own)) for own in pieces]
