"""SQLite, its migrations, and the leases that let processes share it."""
