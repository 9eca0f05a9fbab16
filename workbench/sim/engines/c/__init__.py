"""The engine `c`: MuJoCo itself, on the CPU."""
