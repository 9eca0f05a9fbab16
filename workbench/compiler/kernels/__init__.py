"""From programs to Warp kernels: fusing, generating source, and launching."""
