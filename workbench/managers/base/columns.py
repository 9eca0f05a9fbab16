"""Managers whose terms each give one value per env."""

from typing import Any, ClassVar

import torch

from workbench.compiler.kernels.launching import fusing
from workbench.managers.base.manager import Manager
from workbench.runtime.capture.program import Stage
from workbench.terms.term import Term


class ColumnManager(Manager):
    """`values` has a column per term, which is that term's `out`."""

    value_type: ClassVar[Any]

    def lay_out(self) -> None:
        self.values = self.buffers.columns(f"{self.name}/values", self.num_envs, list(self.terms), self.value_type)
        self._column = {name: index for index, name in enumerate(self.terms)}
        for column, term in enumerate(self.terms.values()):
            term.out = self.values.array[:, column], self.values.tensor[:, column]

    def get_term(self, name: str) -> torch.Tensor:
        """The term's value in the last step, for each env."""
        return self.term(name).out[1]

    def _compute_terms(self) -> None:
        if any(term.main.runs_warp for term in self.terms.values()):
            self.values.array.transpose().zero_()
        with fusing():
            for term in self.terms.values():
                term.main.compute()

    def run(self) -> None:
        raise NotImplementedError

    def stages(self, name: str) -> list[Stage]:
        return self.stage(name, self.run, self._compute_alone)

    def _compute_alone(self, term: Term) -> None:
        term.out[0].zero_()
        term.main.compute()

    def try_term(self, term: Term) -> None:
        term.main.try_each(term.main.compute)
