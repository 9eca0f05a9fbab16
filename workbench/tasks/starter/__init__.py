"""The task that a robot file gets before its owner has written one."""
