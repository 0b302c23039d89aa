"""What is read from stored results, for any way of showing them."""
