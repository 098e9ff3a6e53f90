"""The operators that have a form of their own in a DAG file."""
