"""Wire names, shapes and wording. The rules are in `operations`."""
