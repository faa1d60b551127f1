"""What all delivery channels share."""
