"""Buffers, modes, the step program, graph capture and random numbers. Knows no robots."""

import warp as wp

# Nothing here is differentiated, and adjoint kernels make the first compile half as long again.
# Warp reads the setting when a module is defined, so it has to precede every kernel, MuJoCo Warp's too.
wp.config.enable_backward = False
if wp.config.log_level == wp.LOG_INFO:
    wp.config.log_level = wp.LOG_WARNING
