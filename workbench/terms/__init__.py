"""One term: its config, parameters, base classes and decorators, and the binding of its kernels."""
