"""How a law is checked: `laws` judges one case, and `search` tries each law on all of them."""
