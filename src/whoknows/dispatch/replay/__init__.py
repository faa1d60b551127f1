"""Earlier threads played back to a router, to fit the chances that dispatch acts on."""
