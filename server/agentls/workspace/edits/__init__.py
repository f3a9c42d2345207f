"""Changes by agents: proposed, written, merged and taken back."""
