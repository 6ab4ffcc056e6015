"""What an operator can observe: the log and the metrics."""
