"""Matching by words: text analysis, and the BM25 index."""
