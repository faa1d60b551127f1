"""One factorisation machine on block-structured data, trained by MCMC, ALS or SGD."""
