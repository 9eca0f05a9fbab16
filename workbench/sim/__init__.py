"""The scene: assets, the two tiers of data, actuators, sensors and wrenches."""
