"""The papers' other methods, to compare the shipped networks with."""
