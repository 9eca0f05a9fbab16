"""The counters of steps and of each env's episode."""

import warp as wp

from workbench.runtime.buffers.buffer import Buffer
from workbench.runtime.capture.program import Stage
from workbench.runtime.context import Runtime


@wp.kernel
def _count_step(age: wp.array[wp.int64], lived: wp.array[wp.int64], step_count: wp.array[wp.int64]) -> None:
    i = wp.tid()
    age[i] = age[i] + wp.int64(1)
    lived[i] = lived[i] + wp.int64(1)
    if i == 0:
        step_count[0] = step_count[0] + wp.int64(1)


@wp.kernel
def _restart(mask: wp.array[wp.bool], age: wp.array[wp.int64], lived: wp.array[wp.int64]) -> None:
    i = wp.tid()
    if mask[i]:
        age[i] = wp.int64(0)
        lived[i] = wp.int64(0)


class EpisodeCounters:
    """`age` is `episode_length_buf`, which leads to the time-out, and which trainers set to spread the time-outs.

    `lived` counts the steps that the episode has really taken, so means and reported lengths use that.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.age, self.lived = (
            runtime.buffers.allocate(f"env/{name}", runtime.num_envs, wp.int64, unit="steps")
            for name in ("episode_length", "steps_lived")
        )
        self._steps = runtime.buffers.allocate("env/step_count", 1, wp.int64, unit="steps", shared=True)

    def stage(self) -> Stage:
        return Stage("counters", "scene", self._count, on_host=self._count_on_host)

    def _count(self) -> None:
        wp.launch(_count_step, self._runtime.num_envs, [self.age.array, self.lived.array, self._steps.array])

    def _count_on_host(self) -> None:
        self._runtime.steps += 1

    def restart(self, mask: Buffer) -> None:
        wp.launch(_restart, self._runtime.num_envs, [mask.array, self.age.array, self.lived.array])

    def skip_to(self, step: int) -> None:
        self._steps.assign(step)
        self._runtime.steps = step
