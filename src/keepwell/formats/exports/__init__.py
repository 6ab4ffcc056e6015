"""The export files of Keepwell and of other memory products."""
