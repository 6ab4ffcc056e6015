"""The files of coding assistants."""
