"""Invitations that the connected site itself carries."""
