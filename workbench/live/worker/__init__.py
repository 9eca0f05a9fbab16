"""The thread that steps a session and publishes its topics."""
