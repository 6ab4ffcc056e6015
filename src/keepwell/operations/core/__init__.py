"""The steps that other operations are built from: writing an entry, embedding, events and limits."""
