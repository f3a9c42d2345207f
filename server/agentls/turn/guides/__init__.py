"""AGENTS.md and other tools' guides and rules, as they are saved."""
