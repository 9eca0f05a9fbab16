"""The scan and the ending of episodes, on the device."""

import warp as wp

from workbench.runtime.buffers.bundle import BundleEntry, element

# The table of finds has a step and a packed place in each slot. Watched numbers share SLOTS slots in turn, and one
# more is for the solver's overflow. The table's last row counts the episodes that were ended.
SLOTS = 256
OVERFLOW_SLOT, COUNT_ROW = SLOTS, SLOTS + 1
EMPTY = 2**62
_EMPTY = wp.constant(wp.int64(EMPTY))
# A place is (source, env, column, flags) in one number, so that an atomic minimum picks the first. In an image
# with more numbers than COLUMNS, those past it count as that last one.
ENVS, COLUMNS, FLAGS = 2**24, 2**20, 8
FINITE, UNWEIGHTED, CONTAINED = 1, 2, 4


@wp.func
def _note(
    table: wp.array2d[wp.int64], slot: int, step: wp.int64, source: int, env: int, column: int, flags: int
) -> None:
    before = wp.atomic_cas(table, slot, 0, _EMPTY, step)
    if before == _EMPTY or before == step:  # noqa: SIM109 - a kernel has no `in`
        place = (wp.int64(source) * wp.int64(ENVS) + wp.int64(env)) * wp.int64(COLUMNS)
        place += wp.int64(wp.min(column, COLUMNS - 1))
        wp.atomic_min(table, slot, 1, place * wp.int64(FLAGS) + wp.int64(flags))


@wp.kernel
def scan(
    sources: wp.array[BundleEntry],
    lanes: int,
    limits: wp.array[float],
    first_number: int,
    raw_rewards: int,
    first_observation: int,
    contain: bool,
    weights: wp.array2d[float],
    step: wp.array[wp.int64],
    overflow: wp.array[int],
    table: wp.array2d[wp.int64],
    due: wp.array[int],
) -> None:
    """`raw_rewards` and `first_observation` are indices into `sources`, which are numbered from `first_number`."""
    env, index, lane = wp.tid()
    source = sources[index]
    for column in range(lane, source.size, lanes):
        value = element(source, env, column)
        if not (wp.abs(value) <= limits[source.start + column]):
            flags = wp.where(wp.isfinite(value), FINITE, 0)
            unweighted = bool(False)
            if index == raw_rewards:
                unweighted = weights[0, column] == 0.0
            if unweighted:
                flags += UNWEIGHTED
            elif contain:
                flags += CONTAINED
                wp.atomic_max(due, env, 1)
                if index >= first_observation:
                    source.floats[env, column, 0] = 0.0
            _note(table, (source.start + column) % SLOTS, step[0], first_number + index, env, column, flags)
    if index == 0 and lane == 0 and overflow[env] != 0:
        _note(table, OVERFLOW_SLOT, step[0], 0, env, 0, 0)


@wp.kernel
def end_episodes(
    dt: float,
    reward_limit: float,
    due: wp.array[int],
    blown_up: wp.array[wp.bool],
    last_blown_up: wp.array[wp.bool],
    dones: wp.array[wp.bool],
    terminated: wp.array[wp.bool],
    time_outs: wp.array[wp.bool],
    causes: wp.array2d[wp.bool],
    last_causes: wp.array2d[wp.bool],
    last_cause_counts: wp.array2d[int],
    reward: wp.array[float],
    weighted: wp.array2d[float],
    episode_sums: wp.array2d[float],
    table: wp.array2d[wp.int64],
) -> None:
    i = wp.tid()
    bad = due[i] != 0
    blown_up[i] = bad
    if bad or causes.shape[1] == 0:  # without termination terms, nothing else writes these flags
        dones[i] = bad
        terminated[i] = bad
        time_outs[i] = False
    if dones[i]:
        last_blown_up[i] = bad
    if not bad:
        return
    due[i] = 0
    reward[i] = 0.0
    for k in range(weighted.shape[1]):
        # Take this step out of the episode's sum. After a value past the limit, nothing of the sum is left to keep.
        kept = episode_sums[i, k] - weighted[i, k] * dt
        episode_sums[i, k] = wp.where(wp.abs(weighted[i, k]) <= reward_limit and wp.isfinite(kept), kept, 0.0)
        weighted[i, k] = 0.0
    for k in range(causes.shape[1]):
        if causes[i, k] != last_causes[i, k]:
            wp.atomic_add(last_cause_counts, 0, k, wp.where(causes[i, k], 1, -1))
            last_causes[i, k] = causes[i, k]
    wp.atomic_add(table, COUNT_ROW, 0, wp.int64(1))
