"""What the tests share: the binary, mock servers, a terminal and a PostgreSQL."""
