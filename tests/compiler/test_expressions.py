import pytest
import torch

from support.expressions import EXACT, ROUNDED, both_ways, random_program

# Envs and joints. With as many of both, no axis can be told by its size.
SIZES = [(4, 4), (3, 3), (7, 4), (1, 3), (5, 5), (2, 2)]
SEEDS = range(24)


def program(seed, device):
    return random_program(seed, *SIZES[seed % len(SIZES)], device)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_gives_torchs_values(seed, device):
    inputs, function, names = program(seed, device)
    for name, expected, actual in zip(names, *both_ways(function, inputs, device), strict=True):
        tolerance = 0.0 if name in EXACT else 2e-5
        torch.testing.assert_close(
            actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True, msg=lambda text, n=name: f"{n}: {text}"
        )


def test_the_random_programs_use_every_operation():
    assert {name for seed in SEEDS for name in program(seed, "cpu")[2]} == {*EXACT, *ROUNDED}
