"""One reader per file format. Each yields tables of at most `chunk_rows` rows, so that no file need fit in memory."""
