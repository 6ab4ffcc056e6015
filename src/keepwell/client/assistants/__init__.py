"""Changing the settings of the coding assistants on this machine."""
