"""Decoding images, reading folders and archives, and finding their labels."""
