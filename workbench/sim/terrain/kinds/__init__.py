"""The kinds of tile: each turns its config and a difficulty into boxes and height fields."""
