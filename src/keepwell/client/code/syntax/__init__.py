"""Reading code so that formatting does not count. `tokens.Code` is the way in."""
