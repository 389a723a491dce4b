"""Fuzzing of the file readers and the tokenizer, run with `./run fuzz TARGET`."""
