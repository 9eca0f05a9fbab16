"""Symmetric 6 x 6 systems inside a kernel.

They are products of a Jacobian with its transpose, which squares its condition number. So they are in float64.
"""

import warp as wp

Vector = wp.spatial_vectord
Matrix = wp.spatial_matrixd

_MOST_SWEEPS = 12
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
def block(matrix: Matrix, first: int) -> Matrix:
    """The 3 x 3 block that starts at row and column `first`, with zeros around it."""
    kept = Matrix()
    for i in range(first, first + 3):
        for j in range(first, first + 3):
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
def _turn_rows(matrix: Matrix, i: int, j: int, cos: wp.float64, sin: wp.float64) -> Matrix:
    turned = Matrix(matrix)
    turned[i] = cos * matrix[i] - sin * matrix[j]
    turned[j] = sin * matrix[i] + cos * matrix[j]
    return turned


@wp.func
def eigen(matrix: Matrix) -> tuple[Vector, Matrix]:
    """The eigenvalues in no order, and their vectors as rows, by Jacobi's method."""
    one = wp.float64(1.0)
    rest = Matrix(matrix)
    axes = wp.diag(Vector(one))
    negligible = wp.trace(matrix) * wp.float64(1e-15)
    turns = int(1)
    sweeps = int(0)
    while turns > 0 and sweeps < _MOST_SWEEPS:
        turns = 0
        sweeps += 1
        for j in range(6):
            for i in range(j):
                if wp.abs(rest[i, j]) > negligible:
                    gap = wp.float64(0.5) * (rest[j, j] - rest[i, i])
                    tan = wp.sign(gap) * rest[i, j] / (wp.abs(gap) + wp.sqrt(gap * gap + rest[i, j] * rest[i, j]))
                    cos = one / wp.sqrt(one + tan * tan)
                    rest = _turn_rows(wp.transpose(_turn_rows(rest, i, j, cos, cos * tan)), i, j, cos, cos * tan)
                    axes = _turn_rows(axes, i, j, cos, cos * tan)
                    turns += 1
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
