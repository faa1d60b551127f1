"""whoknows routes each new question to the few people most likely to answer it well."""
