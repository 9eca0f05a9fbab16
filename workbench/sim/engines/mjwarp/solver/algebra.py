"""Dense linear algebra for one env, shared among the threads that solve it.

These threads are called lanes. On a GPU they are the 32 of one CUDA warp, and a CPU has one. All lanes of an env have
to call a function here together. Each writes the entries `lane`, `lane + lanes()` and so on of a result.
It is C++ because a matrix stays in registers only if the loops over it are unrolled.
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
const auto reciprocal_of = [](float value) {{ return __fdividef(1.0f, value); }};
#define UNROLLED _Pragma("unroll")
#else
constexpr int LANES = 1;
const int n = dofs;
const auto from_lane = [](float value, int) {{ return value; }};
const auto reciprocal_of = [](float value) {{ return 1.0f / value; }};
#define UNROLLED
#endif
// A lane keeps the degrees of freedom `lane`, `lane + LANES` and so on in its slots.
constexpr int SLOTS = ({size} + LANES - 1) / LANES, PADDED = ({size} + 3) / 4 * 4;
const int slots = (n + LANES - 1) / LANES;
// All arrays are contiguous, which makes this much less arithmetic than Warp's own indexing.
const auto row_of = [](const wp::array_t<float>& matrix, int row) {{ return matrix.data + row * matrix.shape[1]; }};
// The matrices' rows are padded to whole quadruples, each of which a GPU loads at once.
struct alignas(16) Four {{ float at[4]; }};
const auto load_row = [&](const wp::array_t<float>& matrix, int row, float* into) {{
    const Four* from = reinterpret_cast<const Four*>(row_of(matrix, row));
    UNROLLED for (int j = 0; j < n; j += 4) {{
        const Four four = from[j / 4];
        UNROLLED for (int k = 0; k < 4; ++k) into[j + k] = four.at[k];
    }}
}};
"""

_GATHER = """
for (int i = lane; i < n; i += LANES) {{
    float column[PADDED];  // All loads come before the first store, so that they overlap.
    UNROLLED for (int j = 0; j < n; ++j) {{
        const int address = addresses.data[j * n + i];
        column[j] = address < 0 ? 0.0f : values.data[address];
    }}
    UNROLLED for (int j = 0; j < n; ++j) out.data[j * ((n + 3) / 4 * 4) + i] = column[j];
}}
"""

_MULTIPLY_TRANSPOSED = """
float sum[SLOTS] = {{}};
_Pragma("unroll 8") for (int row = 0; row < rows; ++row) {{
    const float* entries = row_of(matrix, row);
    UNROLLED for (int s = 0; s < slots; ++s) sum[s] += entries[wp::min(lane + s * LANES, n - 1)] * vector.data[row];
}}
UNROLLED for (int s = 0; s < slots; ++s)
    if (lane + s * LANES < n) out.data[lane + s * LANES] = sum[s];
"""

_MULTIPLY = """
for (int row = lane; row < rows; row += LANES) {{
    float entries[PADDED], sum = 0.0f;
    load_row(matrix, row, entries);
    UNROLLED for (int j = 0; j < n; ++j) sum += entries[j] * vector.data[j];
    out.data[row] = sum;
}}
"""

_NEWTON_STEP = """
// Slots past the end repeat the last row. The Hessian is symmetric, so slot `s` needs no column before `s * LANES`.
float hessian[SLOTS][PADDED], right[SLOTS], least[SLOTS], inverse[SLOTS];
int dof[SLOTS];
UNROLLED for (int s = 0; s < slots; ++s) {{
    dof[s] = wp::min(lane + s * LANES, n - 1);
    right[s] = -gradient.data[dof[s]];
    least[s] = inverse[s] = 0.0f;
    load_row(inertia, dof[s], hessian[s]);
}}
for (int row = 0; row < rows; ++row) {{
    const wp::vec2i block = blocks.data[row];
    if (block[1] == 0) continue;
    float left[SLOTS], entries[PADDED];
    load_row(jacobian, row, entries);
    UNROLLED for (int s = 0; s < slots; ++s)
        left[s] = row_of(weights, row)[0] * row_of(jacobian, block[0])[dof[s]];
    for (int k = 1; k < block[1]; ++k)
        UNROLLED for (int s = 0; s < slots; ++s)
            left[s] += row_of(weights, row)[k] * row_of(jacobian, block[0] + k)[dof[s]];
    UNROLLED for (int s = 0; s < slots; ++s) {{
        if (LANES == 1 && left[s] == 0.0f) continue;
        UNROLLED for (int j = s * LANES; j < n; ++j) hessian[s][j] += left[s] * entries[j];
    }}
}}

// Gaussian elimination. A pivot far below its entry of the diagonal is rounding error, and may even be negative.
UNROLLED for (int k = 0; k < n; ++k)
    if (lane == k % LANES) least[k / LANES] = 2e-7f * hessian[k / LANES][k];
UNROLLED for (int k = 0; k < n; ++k) {{
    const int slot = k / LANES, owner = k % LANES;
    const float reciprocal = reciprocal_of(from_lane(wp::max(hessian[slot][k], least[slot]), owner));
    const float pivot_right = from_lane(right[slot], owner);
    if (lane == owner) inverse[slot] = reciprocal;
    UNROLLED for (int s = slot; s < slots; ++s) {{
        float factor = s == slot && dof[s] > k ? hessian[s][k] : 0.0f;
        if (s > slot) {{  // This slot lacks column k, so it takes its entry from row k.
            UNROLLED for (int j = s * LANES; j < (s + 1) * LANES; ++j) {{
                const float mirrored = j < n ? from_lane(hessian[slot][j], owner) : 0.0f;
                factor += dof[s] == j ? mirrored : 0.0f;
            }}
        }}
        factor *= reciprocal;
        right[s] -= factor * pivot_right;
        UNROLLED for (int j = s == slot ? k + 1 : s * LANES; j < n; ++j)
            hessian[s][j] -= factor * from_lane(hessian[slot][j], owner);
    }}
}}
UNROLLED for (int k = n - 1; k > 0; --k) {{
    const float solved = from_lane(right[k / LANES] * inverse[k / LANES], k % LANES);
    UNROLLED for (int s = 0; s <= k / LANES; ++s)
        if (dof[s] < k) right[s] -= hessian[s][k] * solved;
}}
UNROLLED for (int s = 0; s < slots; ++s)
    if (lane + s * LANES < n) out.data[dof[s]] = right[s] * inverse[s];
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


@wp.func_native("""
#ifdef __CUDA_ARCH__
return 32;
#else
return 1;
#endif
""")
def lanes() -> int: ...  # type: ignore[empty-body]


class Algebra(NamedTuple):
    gather: Callable[..., Any]
    multiply: Callable[..., Any]
    multiply_transposed: Callable[..., Any]
    newton_step: Callable[..., Any]


def algebra(size: int) -> Algebra:
    """On a GPU, for exactly `size` degrees of freedom. On a CPU, for any number up to that."""

    @wp.func_native((_PREAMBLE + _GATHER).format(size=size))
    def gather(
        lane: int, dofs: int, addresses: wp.array2d[int], values: wp.array[float], out: wp.array2d[float]
    ) -> None:
        """Make a dense matrix. `addresses` has the place of each entry in `values`, or -1 for a zero."""

    @wp.func_native((_PREAMBLE + _MULTIPLY_TRANSPOSED).format(size=size))
    def multiply_transposed(
        lane: int, dofs: int, rows: int, matrix: wp.array2d[float], vector: wp.array[float], out: wp.array[float]
    ) -> None: ...

    @wp.func_native((_PREAMBLE + _MULTIPLY).format(size=size))
    def multiply(
        lane: int, dofs: int, rows: int, matrix: wp.array2d[float], vector: wp.array[float], out: wp.array[float]
    ) -> None: ...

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

    return Algebra(gather, multiply, multiply_transposed, newton_step)
