"""History: exchanges with assistants and commits, kept word for word in hidden scopes beside the entries."""
