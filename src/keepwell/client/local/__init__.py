"""The server that has this machine's data folder: finding it, starting it in the background, and calling it."""
