"""An engine's array, as kernels see it. The C engine's are float64 and MuJoCo Warp's are float32."""

import warp as wp


@wp.struct
class Numbers:
    """A row for each env, in one of the two precisions. The other array is empty."""

    float32: wp.array2d[wp.float32]
    float64: wp.array2d[wp.float64]


def numbers(array: wp.array | None) -> Numbers:
    result = Numbers()
    if array is not None:
        setattr(result, array.dtype.__name__, array)
    return result


@wp.func
def get_exact(of: Numbers, env: int, index: int) -> wp.float64:
    if of.float64:
        return of.float64[env, index]
    return wp.float64(of.float32[env, index])


@wp.func
def put_exact(into: Numbers, env: int, index: int, value: wp.float64) -> None:
    if into.float64:
        into.float64[env, index] = value
    else:
        into.float32[env, index] = float(value)


@wp.func
def unless_default(value: float, default: wp.float64) -> wp.float64:
    """The file's own number, in full precision, for as long as Tier 1 shows it."""
    return wp.where(value == float(default), default, wp.float64(value))


@wp.func
def get(of: Numbers, env: int, index: int) -> float:
    if of.float64:
        return float(of.float64[env, index])
    return of.float32[env, index]


@wp.func
def put(into: Numbers, env: int, index: int, value: float) -> None:
    if into.float64:
        into.float64[env, index] = wp.float64(value)
    else:
        into.float32[env, index] = value


@wp.func
def get_vector(of: Numbers, env: int, index: int) -> wp.vec3:
    return wp.vec3(get(of, env, index), get(of, env, index + 1), get(of, env, index + 2))


@wp.func
def put_vector(into: Numbers, env: int, index: int, value: wp.vec3) -> None:
    for axis in range(3):
        put(into, env, index + axis, value[axis])


@wp.func
def get_quat(of: Numbers, env: int, index: int) -> wp.quat:
    """MuJoCo stores w first, and Warp stores it last."""
    axis = get_vector(of, env, index + 1)
    return wp.quat(axis[0], axis[1], axis[2], get(of, env, index))


@wp.func
def put_quat(into: Numbers, env: int, index: int, value: wp.quat) -> None:
    put(into, env, index, value[3])
    put_vector(into, env, index + 1, wp.vec3(value[0], value[1], value[2]))
