"""Symmetric 6 x 6 systems inside a kernel.

They are products of a Jacobian with its transpose, which squares its condition number. So they are in float64.
"""

from typing import TypeAlias

import warp as wp

Vector: TypeAlias = wp.spatial_vectord
Matrix: TypeAlias = wp.spatial_matrixd

_PAIRS, _MOST_SWEEPS = 15, 12
# A singular value this far below the largest is lost in the rounding of a float32 Jacobian.
_RESOLUTION = 1e-6


@wp.func
def six_at(row: wp.array[float], at: int) -> wp.spatial_vector:
    return wp.spatial_vector(row[at], row[at + 1], row[at + 2], row[at + 3], row[at + 4], row[at + 5])


@wp.func
def widened(vector: wp.spatial_vector) -> Vector:
    wide = Vector()
    for k in range(6):
        wide[k] = wp.float64(vector[k])
    return wide


@wp.func
def narrowed(vector: Vector) -> wp.spatial_vector:
    narrow = wp.spatial_vector()
    for k in range(6):
        narrow[k] = float(vector[k])
    return narrow


@wp.func
def block(matrix: Matrix, first: int, size: int) -> Matrix:
    """The square block that starts at row and column `first`, with zeros around it."""
    kept = Matrix()
    for i in range(6):
        for j in range(6):
            if min(i, j) >= first and max(i, j) < first + size:
                kept[i, j] = matrix[i, j]
    return kept


@wp.func
def solve(matrix: Matrix, right: Vector) -> Vector:
    """Gauss-Jordan elimination of a positive semi-definite matrix. An unknown without a pivot is 0."""
    rows = Matrix(matrix)
    result = Vector(right)
    floor = wp.trace(matrix) * wp.float64(_RESOLUTION * _RESOLUTION)
    for i in range(6):
        scale = wp.where(rows[i, i] > floor, wp.float64(1.0) / rows[i, i], wp.float64(0.0))
        row = rows[i] * scale
        value = result[i] * scale
        factors = wp.transpose(rows)[i]
        rows -= wp.outer(factors, row)
        result -= factors * value
        rows[i] = row
        result[i] = value
    return result


@wp.func
def eigen(matrix: Matrix) -> tuple[Vector, Matrix]:
    """The eigenvalues in no order, and their vectors as rows, by Jacobi's method."""
    one = wp.float64(1.0)
    rest = Matrix(matrix)
    axes = wp.diag(Vector(one))
    negligible = wp.trace(matrix) * wp.float64(1e-15)
    # One loop goes round the pairs i < j until none needs a turn. Nested ones get unrolled, and compile slowly on CUDA.
    i = int(0)
    j = int(1)
    visits = int(0)
    settled = int(0)
    while settled < _PAIRS and visits < _MOST_SWEEPS * _PAIRS:
        visits += 1
        settled += 1
        coupling = rest[i, j]
        if wp.abs(coupling) > negligible:
            settled = 0
            gap = wp.float64(0.5) * (rest[j, j] - rest[i, i])
            tan = wp.sign(gap) * coupling / (wp.abs(gap) + wp.sqrt(gap * gap + coupling * coupling))
            cos = one / wp.sqrt(one + tan * tan)
            sin = cos * tan
            first = cos * rest[i] - sin * rest[j]
            second = sin * rest[i] + cos * rest[j]
            first[i] = rest[i, i] - tan * coupling
            first[j] = wp.float64(0.0)
            second[i] = wp.float64(0.0)
            second[j] = rest[j, j] + tan * coupling
            rest[i] = first
            rest[j] = second
            for k in range(6):
                rest[k, i] = first[k]
                rest[k, j] = second[k]
            turned = cos * axes[i] - sin * axes[j]
            axes[j] = sin * axes[i] + cos * axes[j]
            axes[i] = turned
        i += 1
        if i == j:
            i = 0
            j = j % 5 + 1
    return wp.get_diag(rest), axes


@wp.func
def least_squares(gram: Matrix, right: Vector, least: float) -> Vector:
    """The pseudo-inverse of J J^T times `right`. J's singular values up to `least` count as 0."""
    values, axes = eigen(gram)
    floor = wp.max(wp.float64(least * least), wp.max(values) * wp.float64(_RESOLUTION * _RESOLUTION))
    parts = axes @ right
    for k in range(6):
        parts[k] = wp.where(values[k] > floor, parts[k] / values[k], wp.float64(0.0))
    return wp.transpose(axes) @ parts


@wp.func
def is_positive(matrix: Matrix) -> bool:
    """Whether all eigenvalues are above 0. It costs far less than finding them."""
    rest = Matrix(matrix)
    for i in range(6):
        if rest[i, i] <= wp.float64(0.0):
            return False
        rest -= wp.outer(rest[i], rest[i] / rest[i, i])
    return True


@wp.func
def conditioned_solve(matrix: Matrix, right: Vector, lower: wp.float64, upper: wp.float64) -> Vector:
    """`solve`, with damping for an eigenvalue under `upper` times the largest. At `lower` times it, that is full."""
    zero = wp.float64(0.0)
    one = wp.float64(1.0)
    if is_positive(matrix - wp.diag(Vector(upper * wp.trace(matrix)))):
        return solve(matrix, right)
    values, axes = eigen(matrix)
    largest = wp.max(values)
    if largest <= zero:
        return Vector()
    parts = axes @ right
    for k in range(6):
        value = wp.max(values[k], zero)
        ramp = wp.clamp((value / largest - lower) / (upper - lower), zero, one)
        parts[k] = parts[k] / (value + lower * largest * (one - wp.smoothstep(zero, one, ramp)))
    return wp.transpose(axes) @ parts
