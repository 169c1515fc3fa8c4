"""Small models with free sizes, each with a list of mistakes that can be planted in it."""
