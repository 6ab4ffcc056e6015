"""The database itself: connections, transactions, migrating, copying and backups."""
