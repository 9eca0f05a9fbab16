"""What the 3D view draws besides bodies, as plain arrays, for the moment on show."""
