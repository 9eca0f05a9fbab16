"""A rule for each of ATen's operations that can be compiled: how to compute one element of its result."""

from workbench.compiler.rules import indexing, pointwise, reductions

RULES = pointwise.RULES | reductions.RULES | indexing.RULES
