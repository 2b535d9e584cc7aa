"""Tables, records and migrations, safe for several threads and processes."""
