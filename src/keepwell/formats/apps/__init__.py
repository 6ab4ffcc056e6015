"""The exports of note apps. Each reader hands its notes on as Markdown pages, with what the app says of them."""
