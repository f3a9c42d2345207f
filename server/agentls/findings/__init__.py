"""What reviewers report, kept in step with the text."""
