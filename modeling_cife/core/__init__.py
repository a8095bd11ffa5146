"""What every part shares: errors, labels, format versions and plain text."""
