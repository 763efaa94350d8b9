"""Datasets as Cases: read, sampled, generated or resized, with their answer keys."""
