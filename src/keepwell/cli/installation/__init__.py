"""The commands that run and manage the installation on this machine."""
