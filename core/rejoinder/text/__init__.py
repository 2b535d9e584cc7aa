"""Words, sentences, counting and diffs. Offsets count code points, end exclusive."""
