"""Running the application: in the foreground, in the background on demand, or inside another process."""
