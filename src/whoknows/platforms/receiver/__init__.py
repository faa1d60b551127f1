"""A receiver of the operator's own, to which invitations are posted."""
