"""Settings, profiles, skills and trust."""
