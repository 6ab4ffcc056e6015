"""Reading what is to be imported on this machine, so that the server is sent only the records."""
