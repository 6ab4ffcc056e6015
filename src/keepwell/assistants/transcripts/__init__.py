"""Reading the conversations that assistants keep on disk, and the exports of chat apps."""
