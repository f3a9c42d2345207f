"""The tools of delegation. They are imported once a profile asks for any."""
