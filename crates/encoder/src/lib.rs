//! Runs a small sentence-embedding model in the process.
