"""Real changes that passed their tests and shipped a bug: finding them, and scoring their reviews."""
