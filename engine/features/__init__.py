"""What is measured in an image."""
