"""The engine `warp`: MuJoCo Warp. Importing it takes seconds, so only an env that uses it does."""
