"""The commands that connect assistants to Keepwell."""
