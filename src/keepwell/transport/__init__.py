"""How requests arrive: MCP, REST, OAuth, credentials, headers and limits. It knows no dialect."""
