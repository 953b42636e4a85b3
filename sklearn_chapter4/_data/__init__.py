"""The weighted, centred data behind a few operations: dense, sparse or chunked."""
