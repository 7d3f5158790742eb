"""Practice cases: copies of decided runs, on which a grader calibrates against reference answers."""
