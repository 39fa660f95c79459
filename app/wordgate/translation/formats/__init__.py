"""Each format is read into a Document. Only the spans that hold prose are replaced, so the rest stays byte for byte."""
