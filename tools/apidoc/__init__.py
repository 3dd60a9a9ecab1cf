"""The parts of tools/reference.py: `headers` reads, `contracts` judges, and `markdown` writes."""
