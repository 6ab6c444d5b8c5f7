"""What generates the manual's reference and pictures."""
