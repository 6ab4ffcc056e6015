"""What imports and exports carry, independent of any file format or database."""
