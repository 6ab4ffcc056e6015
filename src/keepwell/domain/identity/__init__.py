"""The types and rules of accounts, passwords and OAuth."""
