"""The buffer registry, and what works on buffers: snapshots, masks and copies for the host."""
