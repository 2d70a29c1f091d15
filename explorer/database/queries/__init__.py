"""What the explorer asks of a database: plain SELECTs, the same on every server."""
