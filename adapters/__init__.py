"""Each adapter turns platform traffic into inputs, and drafts and cards into platform calls."""
