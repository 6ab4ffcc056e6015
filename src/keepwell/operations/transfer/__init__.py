"""Moving data in and out: imports, exports, snapshots and backups."""
