"""The Python of docs/your-own.md in release 1."""

import workbench as wb

cfg = wb.task_cfg("Ant")
cfg.rewards["alive"].weight = 2.0
wb.save_config(cfg, "ant.yaml")  # or env.cfg, for the values in force
assert wb.load_config("Ant", "ant.yaml").rewards["alive"].weight == 2.0
