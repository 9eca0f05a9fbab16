"""What the compiler needs to know of terms: their logs, and the schedules that change their settings."""
