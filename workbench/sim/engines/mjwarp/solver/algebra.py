"""Dense linear algebra for one env, shared among the threads that solve it.

These threads are called lanes. On a GPU they are the 32 of one CUDA warp, and a CPU has one. All lanes of an env have
to call a function here together. It is C++ because a matrix stays in registers only if the loops over it are unrolled.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import warp as wp

GPU_LANES = 32
# MuJoCo Warp has no dense Jacobian for more.
MOST_DOFS = 60

_PREAMBLE = """
#ifdef __CUDA_ARCH__
constexpr int LANES = 32, n = {size};
const auto from_lane = [](float value, int owner) {{ return __shfl_sync(~0u, value, owner); }};
#define UNROLLED _Pragma("unroll")
#else
constexpr int LANES = 1;
const int n = dofs;
const auto from_lane = [](float value, int) {{ return value; }};
#define UNROLLED
#endif
constexpr int PADDED = ({size} + 3) / 4 * 4;
// The matrices' rows are padded to whole quadruples, each of which a GPU loads at once.
struct alignas(16) Four {{ float at[4]; }};
const auto load_row = [&](const wp::array_t<float>& matrix, int row, float* into) {{
    const Four* from = reinterpret_cast<const Four*>(&wp::index(matrix, row, 0));
    UNROLLED for (int j = 0; j < n; j += 4) {{
        const Four four = from[j / 4];
        UNROLLED for (int k = 0; k < 4; ++k) into[j + k] = four.at[k];
    }}
}};
"""

_MULTIPLY = """
for (int row = lane; row < rows; row += LANES) {{
    float entries[PADDED], sum = 0.0f;
    load_row(matrix, row, entries);
    UNROLLED for (int j = 0; j < n; ++j) sum += entries[j] * vector.data[j];
    wp::index(out, row) = sum;
}}
"""

_NEWTON_STEP = """
// A lane keeps the Hessian's rows `lane`, `lane + LANES` and so on. Those past the end repeat the last one.
constexpr int SLOTS = ({size} + LANES - 1) / LANES;
const int slots = (n + LANES - 1) / LANES;
float hessian[SLOTS][PADDED], right[SLOTS], least[SLOTS], inverse[SLOTS];
int dof[SLOTS];
UNROLLED for (int s = 0; s < slots; ++s) {{
    dof[s] = wp::min(lane + s * LANES, n - 1);
    right[s] = -wp::index(gradient, dof[s]);
    least[s] = inverse[s] = 0.0f;
    load_row(inertia, dof[s], hessian[s]);
}}
for (int row = 0; row < rows; ++row) {{
    const wp::vec2i block = wp::index(blocks, row);
    if (block[1] == 0) continue;
    float left[SLOTS], entries[PADDED];
    load_row(jacobian, row, entries);
    UNROLLED for (int s = 0; s < slots; ++s)
        left[s] = wp::index(weights, row, 0) * wp::index(jacobian, block[0], dof[s]);
    for (int k = 1; k < block[1]; ++k)
        UNROLLED for (int s = 0; s < slots; ++s)
            left[s] += wp::index(weights, row, k) * wp::index(jacobian, block[0] + k, dof[s]);
    UNROLLED for (int s = 0; s < slots; ++s) {{
        if (LANES == 1 && left[s] == 0.0f) continue;
        UNROLLED for (int j = 0; j < n; ++j) hessian[s][j] += left[s] * entries[j];
    }}
}}

// Gaussian elimination. A pivot far below its entry of the diagonal is rounding error, and may even be negative.
UNROLLED for (int k = 0; k < n; ++k)
    if (lane == k % LANES) least[k / LANES] = 2e-7f * hessian[k / LANES][k];
UNROLLED for (int k = 0; k < n; ++k) {{
    const int slot = k / LANES, owner = k % LANES;
    const float reciprocal = 1.0f / from_lane(wp::max(hessian[slot][k], least[slot]), owner);
    const float pivot_right = from_lane(right[slot], owner);
    if (lane == owner) inverse[slot] = reciprocal;
    float pivot_row[{size}];
    UNROLLED for (int j = k + 1; j < n; ++j) pivot_row[j] = from_lane(hessian[slot][j], owner);
    UNROLLED for (int s = slot; s < slots; ++s) {{
        const float factor = dof[s] > k ? hessian[s][k] * reciprocal : 0.0f;
        right[s] -= factor * pivot_right;
        UNROLLED for (int j = k + 1; j < n; ++j) hessian[s][j] -= factor * pivot_row[j];
    }}
}}
UNROLLED for (int k = n - 1; k > 0; --k) {{
    const float solved = from_lane(right[k / LANES] * inverse[k / LANES], k % LANES);
    UNROLLED for (int s = 0; s <= k / LANES; ++s)
        if (dof[s] < k) right[s] -= hessian[s][k] * solved;
}}
UNROLLED for (int s = 0; s < slots; ++s)
    if (lane + s * LANES < n) wp::index(out, dof[s]) = right[s] * inverse[s];
"""


@wp.func_native("""
#ifdef __CUDA_ARCH__
__syncwarp();
#endif
""")
def synchronize() -> None:
    """Wait until what the other lanes have written can be read."""


@wp.func_native("""
#ifdef __CUDA_ARCH__
for (int bit = 16; bit > 0; bit /= 2) value += __shfl_xor_sync(~0u, value, bit);
#endif
return value;
""")
def total(value: float) -> float:  # type: ignore[empty-body]
    """The sum over the lanes. Each gets the same bits, so that they all take the same branches."""


class Algebra(NamedTuple):
    multiply: Callable[..., Any]
    newton_step: Callable[..., Any]


def algebra(size: int) -> Algebra:
    """On a GPU, for exactly `size` degrees of freedom. On a CPU, for any number up to that."""

    @wp.func_native((_PREAMBLE + _MULTIPLY).format(size=size))
    def multiply(
        lane: int, dofs: int, rows: int, matrix: wp.array2d[float], vector: wp.array[float], out: wp.array[float]
    ) -> None:
        """Each lane writes the entries `lane`, `lane + LANES` and so on."""

    @wp.func_native((_PREAMBLE + _NEWTON_STEP).format(size=size))
    def newton_step(
        lane: int,
        dofs: int,
        rows: int,
        inertia: wp.array2d[float],
        jacobian: wp.array2d[float],
        blocks: wp.array[wp.vec2i],
        weights: wp.array2d[float],
        gradient: wp.array[float],
        out: wp.array[float],
    ) -> None:
        """Solve (M + J' W J) out = -gradient. A row of W is its `weights`, in the columns that its block names."""

    return Algebra(multiply, newton_step)
