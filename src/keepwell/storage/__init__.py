"""Tables, migrations and queries by subject. The only place with SQL."""
