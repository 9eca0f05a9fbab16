"""What drives a part's joints: the actuators of its file, and those of its config."""
