import signal
from pathlib import Path

import pytest
import torch
import warp as wp

import workbench as wb

torch.set_num_threads(1)
# A shell ignores Ctrl-C in a background job, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--device", help="where envs run (default: CUDA where present)")
    parser.addoption("--task-steps", type=int, default=60, help="how long each task runs; 1000 is the full form")
    parser.addoption("--task-envs", type=int, default=4)
    parser.addoption("--all-files", action="store_true", help="hold the engine 'warp' to MuJoCo on every robot file")
    parser.addoption("--warp-debug", action="store_true", help="compile kernels with Warp's bounds checks")
    parser.addoption(
        "--sanitizer", action="store_true", help="keep loop nodes, which crash compute-sanitizer, out of graphs"
    )
    parser.addoption("--golden", default=str(Path(__file__).parent / "data" / "isaaclab-3.0.0.json"))


def pytest_configure(config):
    if config.getoption("--warp-debug"):
        wp.config.mode = "debug"
    if config.getoption("--sanitizer"):
        from workbench.sim.engines.mjwarp.engine import WarpEngine

        def step(engine, *arguments, plain=WarpEngine.step):
            engine.m.opt.graph_conditional = not engine.d.qpos.device.is_capturing
            plain(engine, *arguments)

        WarpEngine.step = step


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("--device") or ("cuda:0" if torch.cuda.is_available() else "cpu")


@pytest.fixture
def on_cpu(device):
    if device != "cpu":
        pytest.skip("only the CPU repeats a run with contacts; benchmarks/replay_noise.py measures the GPU")


@pytest.fixture
def on_gpu(device):
    if device == "cpu":
        pytest.skip("it needs a GPU")


@pytest.fixture(params=["stable", "eager", "captured"])
def mode(request):
    return request.param


@pytest.fixture(params=["c", "warp"])
def engine(request, device):
    if request.param == "c" and device != "cpu":
        pytest.skip("the engine 'c' runs only on the CPU")
    return request.param


@pytest.fixture
def make(device):
    """`wb.make` on the test device, with few envs, closed afterwards."""
    envs = []

    def build(task, num_envs=4, **options):
        envs.append(wb.make(task, num_envs=num_envs, device=device, **options))
        return envs[-1]

    yield build
    for env in envs:
        env.close()


@pytest.fixture
def exact(device):
    """Tolerances for two runs of the same kernels: none on the CPU; a GPU's atomics reorder sums."""
    return {"rtol": 0.0, "atol": 0.0} if device == "cpu" else {"rtol": 1e-3, "atol": 1e-3}


@pytest.fixture(scope="module")
def tab():
    from support.browser import chromium

    with chromium() as page:
        yield page


@pytest.fixture
def served(tab, device, tmp_path):
    """A function that opens a paused workbench in the tab."""
    from support.browser import expect, named

    benches = []

    def open_bench(task="Cartpole", steps=0, **options):
        benches.append(
            bench := wb.Workbench(task, **{"num_envs": 8, "device": device, "output_dir": tmp_path, **options})
        )
        bench.step(steps)
        tab.goto(bench.serve(port=0))
        expect(named(tab, "step")).to_have_text(f"{steps:,}")
        return bench

    yield open_bench
    tab.goto("about:blank")
    for bench in benches:
        bench.close()
