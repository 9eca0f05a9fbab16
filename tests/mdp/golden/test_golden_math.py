"""Isaac Lab's numbers for every function of `workbench.math`, and its quantiles for those that are random."""

import inspect

import pytest
import torch
from recorded import GOLDEN, same

from workbench import math

MATH = GOLDEN["math"]


def compare(function, case, device):
    args = [torch.tensor(arg["tensor"], device=device) if isinstance(arg, dict) else arg for arg in case["args"]]
    result, expected = function(*args), case["expected"]
    for part, wanted in zip(result, expected, strict=True) if isinstance(result, tuple) else [(result, expected)]:
        same(part, wanted)


@pytest.mark.parametrize("case", MATH["cases"], ids=[case["name"] for case in MATH["cases"]])
def test_a_function_gives_what_isaac_lab_gave(case, device):
    compare(getattr(math, case["name"]), case, device)


@pytest.mark.parametrize("name", MATH["random"])
def test_a_sampler_has_the_distribution_that_isaac_lab_has(name):
    case, draw = MATH["random"][name], getattr(math, name)
    torch.manual_seed(0)
    at_once = MATH["draws"] in case["args"]
    samples = draw(*case["args"]) if at_once else torch.stack([draw(*case["args"]) for _ in range(1000)])
    tolerance = 0.02 if at_once else 0.06  # four standard errors of a share
    for share, quantile in zip(MATH["shares"], torch.tensor(case["expected"]), strict=True):
        assert samples.shape[1:] == quantile.shape
        assert ((samples < quantile - 1e-4).float().mean(dim=0) < share + tolerance).all()
        assert ((samples < quantile + 1e-4).float().mean(dim=0) > share - tolerance).all()


def test_every_function_has_isaac_labs_parameters_and_is_compared():
    ours = {name: list(inspect.signature(getattr(math, name)).parameters) for name in math.__all__}
    assert ours == MATH["parameters"]
    assert ours.keys() == {case["name"] for case in MATH["cases"]} | MATH["random"].keys()


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_torchscript_takes_the_functions_that_it_takes_in_isaac_lab():
    scripted = {name: torch.jit.script(getattr(math, name)) for name in MATH["scripted"]}
    for case in (case for case in MATH["cases"] if case["name"] in scripted):
        compare(scripted[case["name"]], case, "cpu")


def test_what_has_no_answer_is_nan_and_bad_arguments_are_named():
    assert math.quat_from_matrix(2.0 * torch.eye(3)).isnan().all()
    assert math.create_rotation_matrix_from_view(torch.ones(1, 3), torch.ones(1, 3)).isnan().all()
    for call, message in [
        (lambda: math.matrix_from_euler(torch.zeros(3), "XXY"), "convention"),
        (lambda: math.convert_quat(torch.zeros(3)), "4 numbers"),
        (lambda: math.convert_camera_frame_orientation_convention(torch.ones(4), "unity"), "opengl, ros, world"),
        (lambda: math.interpolate_poses(torch.eye(4), torch.eye(4)), "step_size"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_one_angle_or_position_goes_with_many_axes_or_rotations():
    angle, axes = torch.tensor(1.0), torch.eye(3)
    quats = math.quat_from_angle_axis(angle, axes)
    assert torch.equal(quats, math.quat_from_angle_axis(angle.expand(3), axes))
    position, turns = torch.tensor([1.0, 2.0, 3.0]), math.matrix_from_quat(quats)
    assert torch.equal(math.make_pose(position, turns), math.make_pose(position.expand(3, 3), turns))
