"""One model protocol and its back ends."""
