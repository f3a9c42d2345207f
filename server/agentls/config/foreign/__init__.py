"""The files of other agent tools, read where they lie. `table.py` says which."""
