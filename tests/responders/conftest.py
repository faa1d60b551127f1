import jax

# The networks here are tiny, so optimising them takes far longer than running them.
jax.config.update("jax_disable_most_optimizations", True)
