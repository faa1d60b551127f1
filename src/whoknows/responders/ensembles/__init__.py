"""Ways to combine any responders (the survey's section VII), and the recipes that use them."""
