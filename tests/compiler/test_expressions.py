import inspect

import pytest
import torch

from workbench import math
from workbench.compiler.kernels.unit import Unit
from workbench.compiler.translation import Translation

from support.expressions import EXACT, ROUNDED, both_ways, compiled, launch, random_program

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


# These take or give one value for all envs, or draw random numbers.
NOT_BY_ENV = ("sample_", "random_", "generate_", "interpolate_", "default_", "is_identity_pose", "quat_slerp")
# These, and the functions of depth images, take no axis of bodies.
ONLY_BY_ENV = ("apply_delta_pose", "create_rotation_matrix_from_view", "transform_points")
SHAPES = {
    **dict.fromkeys(("vec", "axis", "x", "t01", "t02", "t12", "lower", "upper", "v", "v0", "w0", "delta"), (3,)),
    **dict.fromkeys(("pos", "source_pos", "eyes", "targets", "euler_angles"), (3,)),
    **{"source_rot": (4,), "delta_pose": (6,), "points": (5, 3), "depth": (2, 3), "pose": (4, 4)},
    **dict.fromkeys(("rot", "matrix", "intrinsics"), (3, 3)),
}
PLAIN = {"mag": 2.0, "convention": "XYZ"}


def math_arguments(name, device):
    """Tensors for a function of `workbench.math`, by its parameters' names, for 4 envs with 4 bodies each."""
    generator, arguments = torch.Generator().manual_seed(0), {}
    for key, parameter in inspect.signature(getattr(math, name)).parameters.items():
        if key in ("t12", "quat") or "Tensor" in str(parameter.annotation):
            shape = (4,) * (1 if name in ONLY_BY_ENV or "depth" in name else 2) + (
                (4,) if key.startswith("q") else SHAPES.get(key, ())
            )
            values = torch.randn(shape, generator=generator)
            if shape[-2:] == (3, 3):
                values = math.matrix_from_quat(math.normalize(torch.randn(*shape[:-2], 4, generator=generator)))
            else:
                values = math.normalize(values) if key.startswith("q") or key == "source_rot" else 3.0 * values
            arguments[key] = values.to(device)
    return arguments


@pytest.mark.parametrize("name", [name for name in math.__all__ if not name.startswith(NOT_BY_ENV)])
def test_each_function_of_the_math_module_compiles(name, device):
    arguments, wanted = math_arguments(name, device), inspect.signature(getattr(math, name)).parameters
    plain = {key: value for key, value in (PLAIN | {"device": device}).items() if key in wanted}

    def function(*values):
        result = getattr(math, name)(**dict(zip(arguments, values, strict=True)), **plain)
        return list(result) if isinstance(result, tuple) else [result]

    expected, actual = both_ways(function, list(arguments.values()), device)
    torch.testing.assert_close(actual, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("sample", "mean", "std"),
    [
        (lambda size, device: math.sample_uniform(1.0, 3.0, size, device), 2.0, 3**-0.5),
        (lambda size, device: math.sample_log_uniform(1.0, torch.e, size, device).log(), 0.5, 12**-0.5),
        (lambda size, device: math.sample_gaussian(1.0, 2.0, size, device), 1.0, 2.0),
        (lambda size, device: torch.randint(2, 5, size, device=device), 3.0, (2 / 3) ** 0.5),
        (lambda size, device: torch.bernoulli(torch.full(size, 0.2, device=device)), 0.2, 0.4),
    ],
)
def test_compiled_draws_have_torchs_distributions_and_differ_from_launch_to_launch(sample, mean, std, device):
    out, draws = torch.zeros(4000, 3, device=device), []
    code = compiled(lambda: out.copy_(sample(out.shape, device)), 4000, device)
    for _ in range(2):
        launch(code)
        draws.append(out.clone())
    columns = torch.cat(draws, dim=1).T
    assert (float(columns.mean()), float(columns.std())) == pytest.approx((mean, std), rel=0.04)
    assert (columns.corrcoef() - torch.eye(6, device=device)).abs().max() < 0.06


def test_an_index_out_of_range_gives_nan_and_dividing_an_integer_by_zero_gives_zero(device):
    table, index = torch.tensor([1.0, 2.0], device=device), torch.ones(3, dtype=torch.long, device=device)
    found, quotient = torch.zeros(3, device=device), torch.zeros_like(index)
    code = compiled(lambda: (found.copy_(table[index]), quotient.copy_(7 // index)), 3, device)
    launch(code)
    index.copy_(torch.tensor([-2, 0, 10**9]))
    launch(code)
    assert (found.isnan().tolist(), found[:2].tolist(), quotient.tolist()) == ([False, False, True], [1, 1], [-4, 0, 0])


def _read_then_overwrite(x, index):
    oldest = x.gather(1, index)
    x += 10.0
    return oldest


# The rules for these operations' usual forms would give wrong values.
UNUSUAL = {
    "that it also writes": _read_then_overwrite,
    "'fill'": lambda x, index: torch.fill(x, x[0, 0]),
    "uint8": lambda x, index: x[:, torch.tensor([0, 1, 1], dtype=torch.uint8, device=x.device)],
    "alpha=0": lambda x, index: x.index_add(1, torch.tensor([0], device=x.device), x[:, :1], alpha=0),
    "negative power": lambda x, index: (index + 2) ** torch.tensor([-1], device=x.device),
    "empty list of axes": lambda x, index: (x > 1).any(dim=()),
}


@pytest.mark.filterwarnings("ignore:indexing with dtype torch.uint8")
@pytest.mark.parametrize("num_envs", [1, 4])
@pytest.mark.parametrize("reason", UNUSUAL)
def test_a_form_that_no_rule_covers_is_left_to_torch(reason, num_envs, device):
    x, index = torch.rand(num_envs, 3, device=device), torch.ones(num_envs, 1, dtype=torch.long, device=device)
    out = UNUSUAL[reason](x.clone(), index).clone()
    outcome = compiled(lambda: out.copy_(UNUSUAL[reason](x, index)), num_envs, device).refresh()
    assert not isinstance(outcome, Unit)
    assert reason in str(getattr(outcome, "refusal", outcome))  # on CUDA, torch's own kernels are replayed


@pytest.mark.parametrize("num_envs", [1, 4])
def test_a_clone_can_be_read_at_computed_indices_while_its_source_is_overwritten(num_envs, device):
    x, oldest = torch.tensor([[1.0, 2.0, 3.0]] * num_envs, device=device), torch.zeros(num_envs, 1, device=device)
    index = torch.ones(num_envs, 1, dtype=torch.long, device=device)

    def run():
        value = x.clone().gather(1, index)
        x.add_(10.0)
        oldest.copy_(value)

    launch(compiled(run, num_envs, device))
    assert (oldest.tolist(), x.tolist()) == ([[2.0]] * num_envs, [[11.0, 12.0, 13.0]] * num_envs)


def test_a_trace_and_its_program_can_be_printed(device):
    x = torch.zeros(2, 2, device=device)
    code = compiled(lambda: x[:, 0].copy_(x[:, 1].abs()), 2, device)
    translation = Translation(code.buffers, None, code.source)
    trace = translation.trace()
    assert str(trace) == "[tensor[2]] = abs(self=tensor[2])\n[tensor[2]] = copy(src=tensor[2])"
    assert str(translation.program(trace)).endswith(
        "load tensor[2 * i + 1]\n%2: float32 = abs %1\nwhere %0:\ntensor[2 * i] = %2"
    )
