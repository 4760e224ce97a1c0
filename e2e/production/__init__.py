"""The bad days: crashes, replicas, a full disk and oversized input, on SQLite and on a real PostgreSQL."""
