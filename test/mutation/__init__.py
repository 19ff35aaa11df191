"""Breaks the product on purpose, to show that the tests notice."""
