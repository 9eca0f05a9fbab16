"""Our constraint solver for the engine 'warp'."""
