"""Who will say yes: the models of "Expert Finding in Community Question Answering: A Review"."""
