"""Changing the settings files of the assistants on this machine."""
