"""What an agent sees of the files: editors' buffers, the disk and drafts."""
